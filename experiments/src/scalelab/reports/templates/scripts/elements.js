// What every page's script is built with. Users' text only ever becomes text nodes.
"use strict";

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function onEnter(control, act) {
  control.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    act();
  });
}

const button = (label, className, onclick, title = "") =>
  element("button", { type: "button", className, onclick, title }, label);
const figure = (value, digits = 4) => (value === undefined || value === null ? ""
  : String(Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits))));
const shorten = (text, most = 60) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
