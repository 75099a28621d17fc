// What is open in one investigation, and the record of how it came to be.

export class Trace {
  steps = [];
  /** Who opened each group that is open now, in the order of opening. */
  open = new Map();
  #started = performance.now();

  /** `unassisted`, `one_time` or `iterative`. Once iterative help has been seen, that is what the record says. */
  constructor(mode) {
    this.mode = mode;
  }

  show(group, by) {
    if (this.open.has(group)) return;
    this.open.set(group, by);
    this.#record(group, by, "open");
  }

  dismiss(group) {
    this.open.delete(group);
    this.#record(group, "analyst", "dismiss");
  }

  dismissed(group) {
    return this.steps.findLast((step) => step.group === group)?.action === "dismiss";
  }

  #record(group, by, action) {
    this.steps.push({ group, by, action, after_ms: Math.round(performance.now() - this.#started) });
  }
}
