// Conveniences only: every page and action works without this file.

const REFRESH_MILLISECONDS = 10000;
const BUSY_MILLISECONDS = 3000;

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const text = button.dataset.copy;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Plain HTTP has no clipboard, except on loopback.
    window.prompt("Copy this link:", text);
    return;
  }
  const label = (button.dataset.label ??= button.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = label), 1500);
});

// A download leaves the page as it is, so what was said of the last action must go now.
document.addEventListener("submit", () => document.querySelector(".message[role]")?.remove());

// A slow action says that it is under way, and cannot be sent twice.
document.addEventListener("submit", (event) => {
  if (event.target.querySelector("[aria-busy]")) return event.preventDefault();
  if (!event.submitter?.hasAttribute("data-slow")) return;
  event.submitter.setAttribute("aria-busy", "true");
  event.submitter.textContent = "Working…";
});

async function explainFailure(shown) {
  const response = await fetch(shown.src);
  const notice = Object.assign(document.createElement("p"), { className: "notice" });
  notice.textContent = response.ok ? "This browser cannot show the file." : await response.text();
  shown.replaceWith(notice);
}

for (const shown of document.querySelectorAll("img, audio, video")) {
  if (shown.error || (shown.complete && !shown.naturalWidth)) explainFailure(shown);
  else shown.addEventListener("error", () => explainFailure(shown));
}

async function refresh() {
  const live = document.getElementById("live");
  if (!document.hidden && !live.contains(document.activeElement) && getSelection().isCollapsed) {
    const unreachable = document.getElementById("unreachable");
    try {
      const response = await fetch(location.href, { headers: { "X-Refresh": "1" } });
      if (response.redirected) return location.reload();
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const fresh = page.getElementById("live") ?? live;
      // "Training will start" is out of date once it has ended.
      if (isBusy(live) && !isBusy(fresh)) document.querySelector(".message.done")?.remove();
      live.replaceWith(fresh);
      unreachable.hidden = fresh !== live;
    } catch {
      unreachable.hidden = false;
    }
  }
  refreshLater();
}

function isBusy(live) {
  return live.hasAttribute("data-soon");
}

function refreshLater() {
  const live = document.getElementById("live");
  if (live) setTimeout(refresh, isBusy(live) ? BUSY_MILLISECONDS : REFRESH_MILLISECONDS);
}

refreshLater();
