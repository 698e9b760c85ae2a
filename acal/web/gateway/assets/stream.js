// Runs in Label Studio's labelling page, before its own scripts. It only spares the annotator
// dead ends: every rule is enforced by the gateway.
(() => {
  const RETRY_SECONDS = 60;
  let goingBack = location.hash === "#back";
  let leaving = false;
  let thanks = location.hash === "#flagged" ? "Flag sent" : "";
  let shownAt = Date.now();

  Object.assign(window.APP_SETTINGS, { hostname: "", polling: false, collect_analytics: false });
  // The stream is all there is: without these parameters the page would open the task table.
  history.replaceState(null, "", `${location.pathname}?labeling=1`);
  // Label Studio zooms out to 0.9, which lays the page out wider than a phone.
  document.querySelector("meta[name=viewport]")?.setAttribute("content", "width=device-width, initial-scale=1");

  const bar = document.createElement("nav");
  bar.className = "acal-bar";
  // Label Studio takes over any link without a target, and would not leave its own page.
  bar.innerHTML = `<a href="/progress" target="_self">Your progress</a>
    <form method="post" action="/flag" hidden><input type="hidden" name="task"><input type="hidden" name="seconds">
    <button title="Report this task as broken, in the wrong language or too distressing">Flag</button></form><span role="status"></span>`;
  document.body.prepend(bar);
  const flag = bar.querySelector("form");
  flag.addEventListener("submit", () => (flag.seconds.value = Math.round((Date.now() - shownAt) / 1000)));
  // From the reply and not from the editor, which a broken task may never reach.
  async function noteShown(reply) {
    const { id } = await reply.clone().json();
    if (flag.task.value !== String(id)) shownAt = Date.now();
    flag.task.value = id;
    flag.hidden = false;
  }
  const say = (text) => (bar.lastChild.textContent = text);

  const send = window.fetch.bind(window);
  const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  const showProgress = () =>
    send("/progress.json").then((reply) => reply.json()).then((p) => say(thanks || (p.summary ?? "")), () => {});

  // An answer can be sent twice without harm, so a restart of the server is simply waited for.
  async function patiently(resource, options) {
    for (let waited = 0; ; waited += 2) {
      try {
        const reply = await send(resource, options);
        if (![429, 502, 503, 504].includes(reply.status) || waited >= RETRY_SECONDS) {
          if (waited) showProgress();
          return reply;
        }
      } catch (error) {
        if (error.name === "AbortError" || waited >= RETRY_SECONDS) throw error;
      }
      say("Reconnecting. Please keep this page open.");
      await pause(2);
    }
  }

  // With no next task, Label Studio says so above a button that leads back. Press that.
  function goToPreviousTask() {
    new MutationObserver((_, observer) => {
      const button = document.querySelector(".lsf-editor > .ant-result ~ button");
      if (!button) return;
      observer.disconnect();
      document.body.classList.add("acal-going-back");
      button.click();
    }).observe(document.body, { childList: true, subtree: true });
  }

  window.fetch = async (resource, options) => {
    const url = new URL(resource.url ?? resource, location.href);
    if (url.origin !== location.origin || !url.pathname.startsWith("/api/")) {
      return send(resource, options);
    }
    const reply = await patiently(resource, options);
    const page = reply.headers.get("x-acal-go-to");
    if (goingBack && url.searchParams.get("id") === "next_task") {
      goingBack = false;
      if (reply.status === 404) {
        goToPreviousTask();
        return reply;
      }
    }
    if (page) {
      if (!leaving) location.assign(page);
      leaving = true;
      return new Promise(() => {});
    }
    const isTask = url.searchParams.get("id") === "next_task" || /^\/api\/tasks\/\d+\/?$/.test(url.pathname);
    if (reply.ok && isTask) await noteShown(reply);
    if (url.pathname.endsWith("/annotations")) {
      thanks = "";
      showProgress();
    }
    return reply;
  };

  // A page that was left while it waited for a reply cannot go on.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  showProgress();
})();
