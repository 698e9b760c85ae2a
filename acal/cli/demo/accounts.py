"""A person's own session in Label Studio, through the routes that their browser uses."""

from typing import Any

import httpx

from acal.data.results import Result
from acal.errors import AcalError


class Account:
    def __init__(
        self, url: str, email: str, password: str, invite_token: str = "", *, exists: bool = False
    ) -> None:
        """Sign up, or log in if it `exists`. The API cannot make an account that can log in."""
        self.email, self.password = email, password
        limits = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(base_url=url, timeout=120, limits=limits, trust_env=False)
        path = "/user/login/" if exists else f"/user/signup/?token={invite_token}"
        self.http.get(path)
        form = {"email": email, "password": password, "how_find_us": "Other", "elaborate": "-"}
        form["csrfmiddlewaretoken"] = self.http.cookies.get("csrftoken") or ""
        if not self.http.post(path, data=form).is_redirect:
            raise AcalError(f"Label Studio did not let {email} in. Check its log.")
        self.id: int = self.call("GET", "/api/current-user/whoami")["id"]

    def call(self, method: str, path: str, body: object = None) -> Any:
        response = self.http.request(method, path, json=body).raise_for_status()
        return response.json() if response.content else None

    def personal_access_token(self) -> str:
        return str(self.call("POST", "/api/token/")["token"])

    def next_task(self, project: int) -> dict[str, Any] | None:
        """What the labelling stream would show now."""
        response = self.http.post(f"/api/dm/actions?id=next_task&project={project}", json={})
        return None if response.status_code == 404 else dict(response.raise_for_status().json())

    def submit(self, task: int, result: Result, seconds: float, *, skip: bool = False) -> int:
        body = {"result": result, "lead_time": seconds, "was_cancelled": skip}
        return int(self.call("POST", f"/api/tasks/{task}/annotations/", body)["id"])
