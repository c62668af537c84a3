// What a participant sees. Text goes in as text nodes, and never as markup.

const study = JSON.parse(document.getElementById("study").textContent);
const address = new URLSearchParams(location.search);
const SETTLING_MS = 350;
const MOST_BUTTONS = 11;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function show(title, ...content) {
  const heading = element("h1", { tabIndex: -1 }, title);
  const parts = content.map((part) => (typeof part === "string" ? element("p", {}, part) : part));
  // For a moment it takes no tap, since that would be the second half of a double one.
  const screen = element("div", { className: "settling" }, heading, ...parts);
  setTimeout(() => screen.classList.remove("settling"), SETTLING_MS);
  document.querySelector("main").replaceChildren(screen);
  heading.focus();
  scrollTo(0, 0);
}

function setStatus(text) {
  document.getElementById("status").textContent = text;
}

function read(title, text, button) {
  return new Promise((onclick) => show(title, text, element("button", { onclick }, button)));
}

// Resolves with the value and the reaction time.
function ask(trial, title) {
  const field = !trial.order ? rating(trial) : trial.ends.length ? comparison(trial) : options(trial);
  const hint = element("p", { className: "hint", role: "alert" });
  const question = element("fieldset", {}, element("legend", {}, trial.question), ...field.parts);
  const form = element("form", {}, question, hint, element("button", {}, "Continue"));
  show(title, ...field.above, form);
  const shownAt = performance.now();
  return new Promise((resolve) => {
    form.oninput = () => (hint.textContent = "");
    form.onsubmit = (event) => {
      event.preventDefault();
      const value = field.value(form);
      if (value === "") hint.textContent = "Please give an answer first.";
      else resolve({ value: Number(value), rt: Math.round(Math.min(performance.now() - shownAt, 2e9)) });
    };
  });
}

function radio(value, ariaLabel = null) {
  return element("input", { type: "radio", name: "answer", value, ariaLabel, autocomplete: "off" });
}

function options({ options, order }) {
  const label = (n) => element("label", { className: "option" }, radio(n + 1), options[n]);
  return { above: [], parts: order.map(label), value: (form) => form.elements.answer.value };
}

// The value runs from option 1 to option 2, whichever is shown as A.
function comparison(trial) {
  const { options, order, scale: [low, high] } = trial;
  const { parts, value } = rating(trial);
  const turned = (shown) => (shown === "" || order[0] === 0 ? shown : low + high - shown);
  const above = order.map((option, place) => `${"AB"[place]}. ${options[option]}`);
  return { above, parts, value: (form) => turned(value(form)) };
}

function rating({ options: above, question, ends, scale: [low, high] }) {
  const labels = element("div", { className: "ends" }, ...ends.map((end) => element("span", {}, end)));
  if (high - low >= MOST_BUTTONS) {
    return { above, ...slider(`${question} From ${low}, ${ends[0]}, to ${high}, ${ends[1]}`, low, high, labels) };
  }
  const spoken = { [low]: `${low}, ${ends[0]}`, [high]: `${high}, ${ends[1]}` };
  const points = element("div", { className: "points" });
  for (let n = low; n <= high; n++) points.append(element("label", {}, radio(n, spoken[n]), `${n}`));
  return { above, parts: [points, labels], value: (form) => form.elements.answer.value };
}

// It has no handle and no value until it is touched.
function slider(ariaLabel, min, max, labels) {
  const untouched = { className: "untouched", ariaValueText: "No answer yet" };
  const input = element("input", { type: "range", min, max, ariaLabel, ...untouched });
  const output = element("output", { ariaHidden: "true" });
  input.value = Math.round((min + max) / 2);
  input.oninput = () => {
    Object.assign(input, { className: "", ariaValueText: null });
    output.value = input.value;
  };
  // A tap on the hidden handle moves nothing, and on an iPhone neither does one on the track.
  input.onpointerup = (event) => {
    if (output.value !== "") return;
    input.value = min + ((max - min) * event.offsetX) / input.offsetWidth;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  };
  return { parts: [output, input, labels], value: () => output.value };
}

function completionCode(code) {
  return code ? ["Your completion code is", element("p", { className: "code" }, code)] : [];
}

// Without an id, whoever opens the page anew may be the next person at a shared computer.
function isSomeoneElse() {
  const anew = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  if (idInAddress() || !anew) return false;
  return new Promise((resolve) => {
    const same = element("button", { onclick: () => resolve(false) }, "Continue");
    const other = element("button", { onclick: () => resolve(true) }, "I am someone else");
    show("Welcome back", "This study was begun in this browser, and is not finished.", same, other);
  });
}

function offerRestart(text, restart) {
  const onclick = (event) => {
    event.preventDefault();
    restart();
    location.reload();
  };
  document.querySelector("footer").append(element("a", { href: "#", onclick }, text));
}
