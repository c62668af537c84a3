// Every page works without this. It only saves reloading by hand.
"use strict";

const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

// The server holds each question for a second, and answers 202 until the work is done.
async function followWork(box) {
  const [step, bar, clock] = ["span", "progress", "small"].map((tag) => box.querySelector(tag));
  for (const start = Date.now(); ; ) {
    const reply = await fetch(location.href, { headers: { "X-Waiting": "1" } }).catch(() => null);
    if (!reply) {
      step.textContent = "The server does not answer. Trying again";
      await pause(2);
    } else if (reply.status === 202) {
      const work = await reply.json();
      if (step.textContent !== work.step) step.textContent = work.step;
      work.share ? (bar.value = work.share) : bar.removeAttribute("value");
      clock.textContent = `${Math.round((Date.now() - start) / 1000)} s so far`;
    } else {
      step.textContent = "It is ready"; // If it is a download, this page stays.
      bar.value = 1;
      return location.reload();
    }
  }
}

async function keepCurrent(box) {
  for (let shown = box.innerHTML; ; ) {
    await pause(2);
    if (document.hidden) continue;
    const reply = await fetch(location.href, { redirect: "manual" }).catch(() => null);
    if (reply?.type === "opaqueredirect" || reply?.status === 401) return location.reload();
    const page = new DOMParser().parseFromString((await reply?.text()) ?? "", "text/html");
    const fresh = page.getElementById("live");
    box.classList.toggle("stale", !fresh && reply?.status !== 202);
    if (fresh && fresh.innerHTML !== shown) {
      const focused = document.activeElement.id;
      shown = fresh.innerHTML;
      box.replaceChildren(...fresh.childNodes);
      if (focused) document.getElementById(focused)?.focus();
    }
  }
}

for (const [id, follow] of [["working", followWork], ["live", keepCurrent]]) {
  const box = document.getElementById(id);
  if (box) follow(box);
}
