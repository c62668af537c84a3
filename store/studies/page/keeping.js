// What the browser keeps, so that a reload, a second tab or a lost connection loses nothing.

function browserStorage() {
  try {
    return localStorage ?? {};
  } catch {
    return {};
  }
}

const storage = browserStorage();

// Returns what the key holds, which is the value unless it held something already.
function keep(key, value) {
  try {
    return (storage[key] ??= value);
  } catch {
    return value; // Where storage is full or blocked, things last as long as the page.
  }
}

const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// A platform that has not filled an id in leaves its placeholder, which everyone would share.
const isId = (text) => Boolean(text) && !/[{}]|^(undefined|null|none|nan|n\/?a)$/i.test(text);

function idInAddress() {
  return ["PROLIFIC_PID", "participant"].map((name) => address.get(name)?.trim()).find(isId);
}

// Each answer has a key of its own, so that two tabs never write over each other.
class Answers extends EventTarget {
  given = new Map();
  stored = new Set(); // The numbers that the server has, from this browser or another.

  constructor(scope) {
    super();
    this.prefix = `${scope}/answer/`;
    this.load();
    addEventListener("storage", () => this.load());
  }

  keys() {
    return Object.keys(storage).filter((key) => key.startsWith(this.prefix));
  }

  load() {
    for (const answer of this.keys().map((key) => JSON.parse(storage[key]))) {
      this.given.set(answer.number, answer);
    }
    this.dispatchEvent(new Event("change"));
  }

  has(number) {
    return this.given.has(number) || this.stored.has(number);
  }

  add(answer) {
    this.given.set(answer.number, answer);
    keep(this.prefix + answer.number, JSON.stringify(answer));
    this.load();
  }

  acknowledge(number) {
    this.stored.add(number);
    this.dispatchEvent(new Event("change"));
  }

  unsent() {
    return [...this.given.values()].find((answer) => !this.stored.has(answer.number));
  }

  forget() {
    for (const key of this.keys()) delete storage[key];
  }

  async until(condition) {
    while (!condition()) {
      await new Promise((wake) => this.addEventListener("change", wake, { once: true }));
    }
  }
}

// A page that comes back by the back button starts again from what is kept.
addEventListener("pageshow", (event) => event.persisted && location.reload());
