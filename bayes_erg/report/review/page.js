"use strict";
const study = JSON.parse(document.getElementById("study").textContent);
const PAGE = 24, WIDTH = 400, HEIGHT = 200, LEFT = 42, RIGHT = 8, TOP = 12, BOTTOM = 28;
const $ = (id) => document.getElementById(id);
const keyOf = (labels) => JSON.stringify(labels.map((label) => label.toLowerCase()));
// Corrections by trace and wave. One for a whole trace has the wave "".
const edits = new Map();
let page = 0, unsaved = false;

function editsOf(labels) {
  if (!edits.has(keyOf(labels))) edits.set(keyOf(labels), { labels, waves: new Map() });
  return edits.get(keyOf(labels)).waves;
}

for (const row of study.earlier) {
  const [action, wave, time] = row.slice(-3);
  editsOf(row.slice(0, -3)).set(wave, { action, time: action === "move" ? +time : "" });
}

function element(name, attributes = {}, text = "") {
  const drawn = ["svg", "path", "line", "circle", "text"].includes(name);
  const made = drawn ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.textContent = text;
  return made;
}

function ticks(low, high) {
  const rough = (high - low) / 5, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((k) => k * power >= rough), found = [];
  for (let k = Math.ceil(low / step); k * step <= high; k++) found.push(+(k * step).toPrecision(6));
  return found;
}

function card(trace) {
  let level = 0;
  const values = trace.steps.map((step) => trace.low + trace.scale * (level += step));
  const [start, last] = trace.span, step = (last - start) / (values.length - 1);
  const low = Math.min(...values), high = Math.max(...values, low + 1e-6), own = editsOf(trace.key);
  let end = last, wave = Object.keys(trace.cursors)[0];
  const x = (time) => LEFT + ((time - start) / (end - start)) * (WIDTH - LEFT - RIGHT);
  const y = (value) => TOP + ((high - value) / (high - low)) * (HEIGHT - TOP - BOTTOM);
  const valueAt = (time) => values[Math.max(0, Math.min(values.length - 1, Math.round((time - start) / step)))];
  const article = element("article"), svg = element("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}` });
  const controls = element("div"), says = [trace.response === "present" ? "" : `Response: ${trace.response}`, trace.doubts];
  article.append(element("h2", {}, trace.title), element("p", { class: "doubts" }, says.filter(Boolean).join("; ")), svg, controls);

  function cursor(name) {
    const edit = own.get(name);
    if (own.get("")?.action === "no response" || edit?.action === "clear") return null;
    return edit ? [edit.time, valueAt(edit.time)] : trace.cursors[name];
  }

  function change(name, edit) {
    if (edit) own.set(name, edit);
    else own.delete(name);
    unsaved = true;
    draw();
  }

  function button(text, pressed, act) {
    const made = element("button", pressed === null ? {} : { "aria-pressed": pressed }, text);
    made.onclick = act;
    return made;
  }

  function draw() {
    const rule = (x1, y1, x2, y2) => element("line", { x1, y1, x2, y2, stroke: "#ccc" });
    const label = (x, y, text, anchor, fill = "#666") => element("text", { x, y, fill, "text-anchor": anchor }, text);
    const shown = values.slice(0, Math.round((end - start) / step) + 1);
    svg.replaceChildren(
      ...ticks(start, end).map((time) => label(x(time), HEIGHT - 14, time, "middle")),
      ...ticks(low, high).map((value) => label(LEFT - 4, y(value) + 3, value, "end")),
      label(WIDTH / 2, HEIGHT - 2, "Time (ms)", "middle"),
      label(0, 9, "µV", "start"),
      rule(x(Math.max(0, start)), TOP, x(Math.max(0, start)), HEIGHT - BOTTOM),
      rule(LEFT, y(trace.origin), WIDTH - RIGHT, y(trace.origin)),
      element("path", { d: "M" + shown.map((v, k) => `${x(start + k * step).toFixed(1)} ${y(v).toFixed(1)}`).join("L"), fill: "none", stroke: "#222", "stroke-width": 0.9 }),
      ...Object.values(trace.device).map(([time]) => element("circle", { cx: x(time), cy: y(valueAt(time)), r: 6, fill: "none", stroke: "#888" })),
    );
    for (const name of Object.keys(trace.cursors).filter(cursor)) {
      const [time, value] = cursor(name), right = x(time) > WIDTH - 90;
      svg.append(
        element("circle", { cx: x(time), cy: y(value), r: 4, fill: "#d55e00", "data-wave": name }),
        label(x(time) + (right ? -8 : 8), y(value) + 3, `${study.waves[name]} ${time.toFixed(1)} ms`, right ? "end" : "start", "#a34700"),
      );
    }
    const whole = (text, action) => button(text, own.get("")?.action === action, () => change("", own.get("")?.action === action ? null : { action, time: "" }));
    controls.replaceChildren(
      ...Object.keys(trace.cursors).map((name) => button(study.waves[name], name === wave, () => ((wave = name), draw()))),
      ...(wave ? [button("Clear", null, () => change(wave, { action: "clear", time: "" }))] : []),
      whole("No response", "no response"),
      whole("Reject", "reject"),
      ...(last > 600 ? [button("Zoom", end < last, () => ((end = end < last ? last : 300), draw()))] : []),
      ...(own.size ? [button("Undo", null, () => (own.clear(), change("", null)))] : []),
    );
    article.className = own.get("")?.action === "reject" ? "changed rejected" : own.size ? "changed" : "";
    $("count").textContent = `${rows().length} corrections${unsaved ? ", not yet saved" : ""}`;
  }

  function move(event) {
    const box = svg.getBoundingClientRect(), along = ((event.clientX - box.left) / box.width) * WIDTH;
    const time = start + step * Math.round((((along - LEFT) / (WIDTH - LEFT - RIGHT)) * (end - start)) / step);
    if (own.get("")?.action === "no response") own.delete("");
    change(wave, { action: "move", time: Math.max(start, Math.min(end, +time.toFixed(3))) });
  }

  svg.onpointerdown = (event) => {
    const held = event.target.dataset.wave;
    if (!(wave = held ?? wave)) return;
    svg.setPointerCapture(event.pointerId);
    if (held) draw();
    else move(event);
  };
  svg.onpointermove = (event) => svg.hasPointerCapture(event.pointerId) && move(event);
  draw();
  return article;
}

function rows() {
  return [...edits.values()].flatMap(({ labels, waves }) => [...waves].map(([wave, { action, time }]) => [...labels, action, wave, time]));
}

function show() {
  const words = $("filter").value.toLowerCase().split(",").map((word) => word.trim());
  const wanted = {
    all: () => true,
    doubtful: (trace) => trace.doubts,
    absent: (trace) => trace.response !== "present",
    changed: (trace) => editsOf(trace.key).size,
  }[$("show").value];
  const traces = study.traces.filter((trace) => wanted(trace) && words.every((word) => trace.title.toLowerCase().includes(word)));
  page = Math.max(0, Math.min(page, Math.ceil(traces.length / PAGE) - 1));
  const here = traces.slice(page * PAGE, (page + 1) * PAGE);
  document.querySelector("main").replaceChildren(...here.map(card));
  $("place").textContent = `${here.length ? page * PAGE + 1 : 0} to ${page * PAGE + here.length} of ${traces.length}`;
  scrollTo(0, 0);
}

$("previous").onclick = () => (page--, show());
$("next").onclick = () => (page++, show());
$("filter").oninput = $("show").onchange = () => ((page = 0), show());
$("save").onclick = () => {
  // An apostrophe keeps a spreadsheet from running text as a formula.
  const cell = (value) => `"${/^['=+\-@\t\r]/.test(value) && isNaN(value) ? "'" : ""}${String(value).replaceAll('"', '""')}"`;
  const lines = [[...study.labels, "action", "wave", "time_ms"], ...rows()].map((row) => row.map(cell).join(",") + "\n");
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  element("a", { href, download: "corrections.csv" }).click();
  unsaved = false;
  $("count").textContent = `${rows().length} corrections saved`;
};
onbeforeunload = (event) => (unsaved ? event.preventDefault() : undefined);
show();
