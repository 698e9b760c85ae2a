// Conveniences only: every page and action works without this file.

const REFRESH_MILLISECONDS = 10000;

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

async function refresh() {
  const live = document.getElementById("live");
  if (!document.hidden && !live.contains(document.activeElement) && getSelection().isCollapsed) {
    try {
      const response = await fetch(location.href, { headers: { "X-Refresh": "1" } });
      if (response.redirected) return location.reload();
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      live.replaceWith(page.getElementById("live") ?? live);
    } catch {
      document.getElementById("unreachable").hidden = false;
    }
  }
  setTimeout(refresh, REFRESH_MILLISECONDS);
}

if (document.getElementById("live")) setTimeout(refresh, REFRESH_MILLISECONDS);
