// Shows the page that the address names, and keeps it up to date.

const SHORTEST_PAUSE_MS = 1000;
// A class of 5,000 students in 10 skills is asked for every 5 s, which spares the workers.
const PAUSE_MS_A_CELL = 0.1;
const COURSES_PAUSE_MS = 10_000;
const source = document.getElementById("saved") ? new FileSource() : new WorkerSource();
const [navigation, heading, subheading, trouble, content] = [
  "nav",
  "h1",
  "header p",
  "#trouble",
  "#view",
].map((selector) => document.querySelector(selector));
let [current, timer, turn, coursesDueAt] = [{}, 0, 0, 0];

function pageOf(at) {
  return at.student ? studentPage : at.view === "model" ? modelPage : classPage;
}

function showNavigation(courses, at) {
  const { course, group } = at;
  const link = (text, page, parts) =>
    h("a", { href: address(parts), "aria-current": pageOf(at) === page && "page" }, text);
  const named = (names) => [...names].sort(byName).map((name) => [name, name]);
  const groups = named(Object.keys(courses.get(course)?.groups ?? {}));
  show(
    navigation,
    link("Students", classPage, { course, group }),
    link("Model", modelPage, { course, group, view: "model" }),
    courses.size > 0 && choice("Course", "course", named(courses.keys()), course),
    groups.length > 0 &&
      pageOf(at) === classPage &&
      choice("Class", "group", [["", "All"], ...groups], group ?? ""),
    h("span", { class: "quiet" }, source.live ? "Updates live" : "Saved copy"),
    source.token ? h("button", { name: "leave" }, "Sign out") : null,
  );
}

function showPage(page, at = {}) {
  const identity = JSON.stringify([page.title, at.course]);
  const moved = current.identity !== identity;
  const first = !current.identity;
  current = { ...page, identity, course: at.course, kind: pageOf(at) };
  document.title = [page.title, at.course, "Mastery"].filter(Boolean).join(" · ");
  show(heading, page.title);
  show(subheading, page.subtitle);
  if (moved) content.replaceChildren();
  show(content, page.content);
  if (moved && !first && !document.activeElement.matches("select")) {
    heading.tabIndex = -1;
    heading.focus();
    scrollTo(0, 0);
  }
}

function showSignIn() {
  const field = { type: "password", name: "token", required: "", autocomplete: "current-password" };
  const form = [
    h("label", null, "Read token", h("input", field)),
    h("button", null, "Sign in"),
    h("span"),
  ];
  show(navigation);
  showPage({
    title: "Sign in",
    subtitle:
      "Enter the token that your administrator gave you. It is kept until you close this tab.",
    content: h("form", { class: "controls" }, form),
  });
  content.querySelector("form").reset();
  content.querySelector("input").focus();
  warn(source.token && "That is not a read token of this server.");
  source.token = null;
}

function warn(words) {
  trouble.hidden = !words;
  show(trouble, words || null);
}

/** With `recent`, answers already here will do, so that sorting and searching need no request. */
async function refresh({ recent = false } = {}) {
  clearTimeout(timer);
  const [mine, at] = [++turn, place()];
  const get = (path, query) => source.get(path, query, { recent });
  let courses = null;
  try {
    const listed = await source.get("courses", {}, { recent: Date.now() < coursesDueAt });
    if (mine !== turn) return;
    courses = new Map(Object.entries(listed.courses));
    if (courses.size && Date.now() >= coursesDueAt) coursesDueAt = Date.now() + COURSES_PAUSE_MS;
    if (!at.course && courses.size) {
      at.course = [...courses.keys()].sort(byName)[0];
      history.replaceState(null, "", address(at));
    }
    const page = await pageOf(at)(get, at);
    if (mine !== turn) return;
    showNavigation(courses, at);
    showPage(page, at);
    warn(null);
  } catch (error) {
    if (mine !== turn) return;
    if (error.status === 401 || (error.status === 403 && !courses)) return showSignIn();
    if (courses) showNavigation(courses, at);
    if (error.status < 500) {
      const title = error.status === 404 ? "Not found" : "Cannot be shown";
      showPage({ title, content: h("p", { class: "note" }, error.message) }, at);
      warn(null);
    } else if (source.live) {
      warn("The server is busy or out of reach, so this page may be out of date. Trying again.");
    } else {
      throw error;
    }
  }
  const pause = Math.max(SHORTEST_PAUSE_MS, (current.cells ?? 0) * PAUSE_MS_A_CELL);
  if (source.live && !document.hidden) timer = setTimeout(refresh, pause);
}

/** A link may carry a token. It is taken out of the address, so that it is not copied on. */
function arrive() {
  const { token, ...at } = place();
  if (token && source.live) {
    source.token = token;
    history.replaceState(null, "", address(at));
  }
  refresh({ recent: pageOf(at) === current.kind });
}

function change(name, value) {
  const at = place();
  const kept = {
    course: { view: at.view },
    group: { course: at.course, measure: at.measure, order: at.order },
    order: { ...at, skill: null, page: null },
    find: { ...at, page: null },
  };
  history.replaceState(null, "", address({ ...(kept[name] ?? at), [name]: value }));
  refresh({ recent: true });
}

addEventListener("hashchange", arrive);
document.addEventListener("visibilitychange", () => {
  if (source.live && !document.hidden && !content.querySelector("form")) refresh();
});
document.addEventListener("input", ({ target }) => {
  if (!target.form) change(target.name, target.value);
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  source.token = event.target.elements.token.value.trim();
  refresh();
});
document.addEventListener("click", ({ target }) => {
  if (!target.matches("button[name]")) return;
  if (target.name === "download") {
    download(`${current.course} ${current.title}`, current.rows());
  } else if (target.name === "leave") {
    source.token = null;
    history.replaceState(null, "", "#");
    refresh();
  } else {
    change(target.name, target.value);
  }
});
arrive();
