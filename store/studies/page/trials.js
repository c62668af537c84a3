// The order of trials and options. The same seed gives the same order on any device.

// Numbers from 0 to 1: a counter, which starts at a hash of the seed, through an integer mixer.
function seeded(seed) {
  const mix = (n) => {
    for (let round = 0; round < 3; round++) n = Math.imul(n ^ (n >>> 16), 0x2c1b3c6d);
    return (n ^ (n >>> 16)) >>> 0;
  };
  let state = [...`${seed}`].reduce((sum, letter) => mix(sum + letter.codePointAt(0)), 1);
  return () => mix((state = (state + 0x9e3779b9) | 0)) / 2 ** 32;
}

function shuffled(list, random) {
  const keyed = list.map((entry) => [random(), entry]);
  return keyed.sort(([a], [b]) => a - b).map(([, entry]) => entry);
}

// It has the form of the trial that follows it.
function attentionCheck(number, { ends, scale }, random) {
  const check = { number, question: "This one checks that you are reading.", ends, scale };
  const [low, high] = scale;
  if (ends.length) {
    const slide = high - low >= MOST_BUTTONS;
    const text = slide ? "Move the slider all the way to the left." : `Choose ${low}.`;
    const leeway = slide ? (high - low) / 10 : 0;
    return { ...check, options: [text], passes: (value) => value <= low + leeway };
  }
  const options = ["Choose this option.", "Do not choose this option."];
  return { ...check, options, order: shuffled([0, 1], random), passes: (value) => value === 1 };
}

// Each set is a block. Its rows are shuffled, and the checks are spread evenly among them all.
function timeline({ rows, checks, scale }, random) {
  const trials = shuffled(rows, random)
    .sort((a, b) => a.block - b.block)
    .map((row, trial) => {
      const order = row.options.length > 1 ? shuffled([...row.options.keys()], random) : null;
      return { scale, ...row, trial, order };
    });
  for (let n = checks; n > 0; n--) {
    const place = Math.floor((n * rows.length) / (checks + 1));
    trials.splice(place, 0, attentionCheck(-n, trials[place], random));
  }
  return trials;
}

// Asks what has no answer yet. If another tab answers the trial on show, this one moves on too.
async function runTrials(deal, random, answers) {
  const trials = timeline(deal, random);
  if (!trials.some(({ number }) => answers.has(number))) {
    const elsewhere = answers.until(() => answers.given.size);
    await Promise.race([read("Instructions", deal.instructions, "Start"), elsewhere]);
  }
  for (const [place, trial] of trials.entries()) {
    const { number, order, passes } = trial;
    if (answers.has(number)) continue;
    const asked = ask(trial, `Question ${place + 1} of ${trials.length}`);
    const given = await Promise.race([asked, answers.until(() => answers.has(number))]);
    if (!given) continue;
    const value = passes ? Number(passes(given.value)) : given.value;
    const option_order = order?.map((option) => "ABC"[option]).join("") ?? "";
    answers.add({ number, value, rt: given.rt, trial: trial.trial ?? 0, option_order });
  }
}
