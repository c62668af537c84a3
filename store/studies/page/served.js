// The page as the collector serves it. Each answer is sent as it is given, until it is stored.

const PATIENCE_MS = 10_000;
const REDIRECT_MS = 3_000;
const WAITING_MS = 15_000;
const scope = `inductdb${location.pathname}`;
const nameless = `${scope}/participant`;
const pause = (ms) => new Promise((wake) => setTimeout(wake, ms));
const REFUSALS = {
  full: "This study has all the participants that it needs.",
  closed: "This study is closed.",
  unknown: "The study has changed since you began. Please reload this page.",
  refused: "The server did not accept what this page sent. Please tell the researcher.",
};

// Only the collector's own reply counts. A redirect, or a hotel's login page, is a failure.
async function post(action, message) {
  for (let failures = 0; ; failures++) {
    const reply = await fetch(`${location.pathname}/${action}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(message),
      redirect: "error",
      signal: AbortSignal.timeout(PATIENCE_MS),
    })
      .then((response) => response.json())
      .catch(() => null);
    if (reply?.inductdb) {
      setStatus("");
      return reply;
    }
    setStatus("No connection at the moment. Please keep this page open: it is trying again.");
    await pause(Math.min(250 * 2 ** failures, 4_000) * (0.5 + Math.random()));
  }
}

function askForId() {
  const input = element("input", { required: true, maxLength: 200, autocomplete: "off" });
  const label = element("label", {}, "Your participant ID ", input);
  const form = element("form", {}, element("p", {}, label), element("button", {}, "Continue"));
  input.oninput = () => input.setCustomValidity(isId(input.value.trim()) ? "" : "That is not an ID.");
  form.onsubmit = (event) => {
    event.preventDefault();
    location.replace(`?${new URLSearchParams({ participant: input.value })}`);
  };
  show(study.title, form);
}

function consent(text) {
  if (text) return read(study.title, text, "I agree to take part");
}

function showEnding(text, { code, redirect }) {
  const onward = redirect ? [element("a", { href: redirect }, "Continue")] : [];
  show("Thank you", text, ...completionCode(code), ...onward);
}

// Resolves with the server's status if it takes no more, or once it has every answer.
async function send(participant, session, answers) {
  while (answers.stored.size < session.rows.length + session.checks) {
    await answers.until(() => answers.unsent());
    const answer = answers.unsent();
    const { status } = await post("answer", { participant, seed: session.seed, ...answer });
    if (status !== "stored") return status;
    answers.acknowledge(answer.number);
  }
}

async function goThrough(session, answers, resumed) {
  const sending = () => show("One moment", "Sending the answers. Please keep this page open.");
  const hasTrials = session.rows.some(({ number }) => !answers.has(number));
  if (resumed && hasTrials && (await isSomeoneElse())) {
    sending();
    await answers.until(() => !answers.unsent());
    delete storage[nameless];
    return location.reload();
  }
  await runTrials(session, seeded(session.seed), answers);
  sending();
}

// Resumes their session, or starts one once they have agreed and a place is free.
async function enter(participant) {
  let session = await post("session", { participant, agreed: false });
  let agreed = false;
  while (["new", "busy"].includes(session.status)) {
    if (session.status === "busy") {
      show(study.title, "Every place is taken at the moment. If one comes free, this page goes on.");
      await pause(WAITING_MS * (0.5 + Math.random()));
    } else if (!agreed) {
      await consent(study.consent);
      agreed = true;
      show(study.title, "One moment.");
    }
    session = await post("session", { participant, agreed: agreed && session.status === "new" });
  }
  if (agreed && session.consent !== study.consent) await consent(session.consent); // It has changed.
  return { ...session, resumed: !agreed };
}

async function takePart(participant) {
  let session = await enter(participant);
  let { resumed } = session;
  let answers;
  // The server has the last word, so whatever it still lacks at the end is sent again.
  while (session.status === "active") {
    answers = new Answers(`${scope}/${session.seed}`);
    answers.stored = new Set(session.answered);
    goThrough(session, answers, resumed);
    resumed = false;
    const status = await send(participant, session, answers);
    session = status ? { status } : await post("session", { participant, agreed: false });
  }
  if (session.status !== "finished") {
    const kept = "Your last answers did not reach us. This browser keeps them, in case it reopens.";
    const unsent = session.status === "closed" && answers?.unsent();
    return show(study.title, REFUSALS[session.status], ...(unsent ? [kept] : []));
  }
  answers?.forget();
  showEnding("Your answers are saved.", session.ending);
  const { redirect } = session.ending;
  if (!answers && !idInAddress()) offerRestart("Start as someone else", () => delete storage[nameless]);
  if (answers && redirect) setTimeout(() => location.assign(redirect), REDIRECT_MS);
}

async function preview() {
  const deal = await post("preview", { arm: address.get("arm") ?? "" });
  if (deal.status !== "preview") return show(study.title, "The study has no such arm.");
  setStatus("This is a preview. Nothing is stored.");
  await consent(study.consent);
  const answers = new Answers(`${scope}/${randomId()}`);
  await runTrials(deal, Math.random, answers);
  answers.forget();
  showEnding("That is the end of the preview.", deal.ending);
}

if (study.preview) {
  preview();
} else if (study.askId && !idInAddress()) {
  askForId();
} else {
  const participant = idInAddress() ?? keep(nameless, randomId());
  addEventListener("pagehide", () =>
    navigator.sendBeacon(`${location.pathname}/leave`, JSON.stringify({ participant })),
  );
  takePart(participant);
}
