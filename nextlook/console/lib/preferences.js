// What this browser remembers. Nothing from an event is kept here.

export function preference(name, fallback) {
  return JSON.parse(localStorage.getItem(`nextlook.${name}`)) ?? fallback;
}

export function prefer(name, value) {
  localStorage.setItem(`nextlook.${name}`, JSON.stringify(value));
}
