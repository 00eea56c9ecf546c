// Where the figures come from: a worker's API, or the file itself. Both give the same answers.

class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

class WorkerSource {
  live = true;
  #last = new Map();

  /** Kept for this tab alone, and sent as a header: no other site can make the browser use it. */
  get token() {
    return sessionStorage.getItem("token");
  }

  set token(token) {
    this.#last.clear();
    token ? sessionStorage.setItem("token", token) : sessionStorage.removeItem("token");
  }

  /** An answer that has not changed is the very object that was given before. */
  async get(path, query = {}, { recent = false } = {}) {
    const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
    const url = `v1/${path}?${given}`;
    const last = this.#last.get(path)?.url === url ? this.#last.get(path) : null;
    if (last && recent) return last.answer;
    if (/[^!-~]/.test(this.token ?? "")) throw new Failure(401, "the token is not known");
    const headers = {
      ...(this.token && { Authorization: `Bearer ${this.token}` }),
      ...(last?.tag && { "If-None-Match": last.tag }),
    };
    const response = await fetch(url, { headers, signal: AbortSignal.timeout(20_000) });
    if (response.status === 304) return last.answer;
    if (response.status < 500 && !response.ok) this.#last.delete(path);
    const answer = await response.json();
    if (!response.ok) throw new Failure(response.status, answer.error);
    this.#last.set(path, { url, answer, tag: response.headers.get("ETag") });
    return answer;
  }
}

class FileSource {
  live = false;
  #saved = FileSource.#read("saved");
  #part = {};

  static #read(id) {
    return JSON.parse(document.getElementById(id).textContent);
  }

  async get(path, { course, group, student } = {}) {
    if (path === "courses") return this.#saved.courses;
    const saved = this.#saved.pages.find((page) => page.model.course === course);
    if (!saved) throw new Failure(404, "This file has no such course.");
    if (path === "model") return saved.model;
    const { students } = saved.whole;
    if (path === "class") {
      return { ...saved.whole, students: students.filter((row) => !group || row.group === group) };
    }
    const number = students.findIndex((row) => row.student === student);
    if (number < 0) throw new Failure(404, "This file has no such student.");
    const size = this.#saved.students_in_a_part;
    const part = await this.#unpack(`part-${saved.first_part + Math.floor(number / size)}`);
    const { view, steps, questions } = part[number % size];
    if (path === "recommendations") return { questions };
    const skills = new Map(view.skills.map((why) => [why.skill, { ...why, steps: [] }]));
    steps.skill.forEach((skill, at) =>
      skills.get(saved.skills[skill]).steps.push({
        question: saved.questions[steps.question[at]],
        timestamp: steps.time[at] === null ? null : steps.time[at] * 1000,
        correct: steps.correct[at],
        score: steps.score[at],
        bkt: steps.bkt[at],
        ema: steps.ema[at],
        streak: steps.streak[at],
      }),
    );
    return { ...view, skills: [...skills.values()] };
  }

  #unpack(id) {
    if (this.#part.id !== id) {
      const bytes = Uint8Array.from(atob(FileSource.#read(id)), (letter) => letter.charCodeAt(0));
      const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
      this.#part = { id, students: new Response(text).json() };
    }
    return this.#part.students;
  }
}
