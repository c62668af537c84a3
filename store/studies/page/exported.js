// The page as a file. It keeps the answers in the browser, and hands them over at the end.

const PATIENCE_MS = 10_000;
const nameless = `inductdb/${study.digest}/participant`;
const participant = idInAddress() ?? keep(nameless, randomId());
const random = seeded(`${study.digest} ${participant}`);
// ?list=1 or ?list=2 fixes which half of the pairs a participant sees. Otherwise it is drawn.
const drawn = Math.floor(random() * 6);
const list = Math.abs(Number.parseInt(address.get("list"))) || drawn;
const sitting = `inductdb/${study.digest}/${list}/${participant}`;
const started = keep(sitting, new Date().toISOString());

// One row of each pair, alternating, so that everyone sees as many high rows as low ones.
function dealtRows() {
  const pairs = new Map();
  for (const row of study.rows) pairs.set(row.pair, [...(pairs.get(row.pair) ?? []), row]);
  const mine = [...pairs.values()].map((rows, n) => rows[(n + list) % rows.length]);
  return shuffled(mine, random).slice(0, study.trials ?? mine.length);
}

function asFile(answers) {
  const given = [...answers.given.values()].sort((a, b) => a.trial - b.trial);
  // Saying `excluded: false` would lift the researcher's own exclusions at each import.
  const excluded = given.some(({ number, value }) => number < 0 && !value) || undefined;
  const rows = given.filter(({ number }) => number >= 0).map(({ number, value, rt, trial, option_order }) => ({
    participant, id: study.rows[number].id, value, rt, trial,
    scale_low: study.rows[number].scale?.[0], scale_high: study.rows[number].scale?.[1],
    option_order: option_order || undefined, excluded, inductdb_started: started, ...study.mark,
  }));
  return JSON.stringify(rows);
}

// After a redirect, the reply is to another request, which may not have had the answers.
async function posted(body) {
  const headers = { "Content-Type": "application/json" };
  const request = { method: "POST", headers, body, signal: AbortSignal.timeout(PATIENCE_MS) };
  const response = await fetch(study.saveTo, request).catch(() => null);
  return response?.ok && !response.redirected;
}

async function handOver(body) {
  const receipt = `${sitting}/${started}/posted`;
  let saved = storage[receipt];
  if (study.saveTo && !saved) {
    show("Nearly done", "Sending your answers. Please keep this page open.");
    if (await posted(body)) saved = keep(receipt, "true");
  }
  const code = completionCode(study.code);
  if (saved) return show("Thank you", "Your answers are saved.", ...code);
  const href = URL.createObjectURL(new Blob([body], { type: "application/json" }));
  const download = `${study.name}-${started.replace(/\D/g, "")}.json`;
  const link = element("a", { href, download }, "Download it again");
  const retry = element("button", { onclick: () => handOver(body) }, "Try sending again");
  const failure = study.saveTo ? ["Your answers could not be sent.", retry] : [];
  const request = "Please send the downloaded file to the researcher.";
  show("Thank you", ...failure, request, element("p", {}, link), ...code);
  link.click();
}

const answers = new Answers(`${sitting}/${started}`);
const deal = { ...study, rows: dealtRows() };
const restart = () => delete storage[idInAddress() ? sitting : nameless];
if (answers.given.size === deal.rows.length + deal.checks) {
  offerRestart("Start a new session", restart);
} else if (answers.given.size && (await isSomeoneElse())) {
  restart();
  location.reload();
}
await runTrials(deal, random, answers);
await handOver(asFile(answers));
