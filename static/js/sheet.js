// The desk's view: the current tweet, the class checkboxes, and one class's description and examples.

export const getElement = (id) => document.getElementById(id);
// Above each of these class counts the rows get more compact, so that they all fit in the viewport.
const MAX_FULL_SIZE_CLASSES = 8;
const MAX_MEDIUM_SIZE_CLASSES = 15;
const MIN_DISPLAYED_SCORE = 0.05;
// The queues whose tweets are labelled without seeing a suggestion or an existing label.
const BLIND_QUEUES = ["random", "opinions"];
const examplePromisesByClassId = new Map();

function createTextElement(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className, dir: "auto" });
}

/** Return `text` as an array of strings and elements, with each occurrence of `terms` in a <mark>. */
function highlightTerms(text, terms) {
  if (!terms.length) return [text];
  const alternation = terms.map((term) => term.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("|");
  const parts = text.split(new RegExp(`(?<![a-z])(${alternation})(?![a-z])`, "iu"));
  return parts.map((part, index) =>
    index % 2 ? Object.assign(document.createElement("mark"), { textContent: part }) : part);
}

/** Return the caption that says where a tweet's initially checked classes come from. */
function describePreselection({ hint: suggestion, label, queue }) {
  if (label) return "Ticked: its present label";
  if (suggestion && !suggestion.suggested.length) return "The model suggests no class";
  if (suggestion) return queue === "self-labels" ? "Ticked: its self-label" : "Ticked: the model's suggestion";
  if (BLIND_QUEUES.includes(queue)) return "Shown without a suggestion, to keep the figures honest";
  return "No suggestion yet: the model learns from your first labels";
}

export class AnnotationPanel {
  constructor({ home: projectUrl, multiLabel }) {
    Object.assign(this, { projectUrl, multiLabel });
    const filterInput = getElement("filter");
    filterInput.addEventListener("input", () => this.filterRows(filterInput.value));
    filterInput.addEventListener("keydown", (event) => {
      if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
      if (event.key === "Enter" && this.bestMatch) this.toggleClass(this.bestMatch.id);
      filterInput.value = "";
      this.filterRows("");
      filterInput.blur();
    });
  }

  setClasses(classes) {
    this.classes = classes.map((tweetClass) => {
      const row = getElement("choice").content.firstElementChild.cloneNode(true);
      row.style.setProperty("--colour", tweetClass.colour);
      row.querySelector("kbd").textContent = tweetClass.key;
      row.title = tweetClass.name;
      // A long name wraps after an underscore or a slash, and not within a word.
      const nameParts = tweetClass.name.split(/(?<=[_/])/);
      row.querySelector(".name").append(...nameParts.flatMap((part) => [part, document.createElement("wbr")]));
      row.addEventListener("change", () => this.toggleClass(tweetClass.id));
      for (const eventType of ["focusin", "pointerenter"]) {
        row.addEventListener(eventType, () => this.showClassGuide(tweetClass));
      }
      return { ...tweetClass, row };
    });
    const container = getElement("classes");
    container.replaceChildren(...this.classes.map(({ row }) => row));
    container.classList.toggle("dozen", classes.length > MAX_FULL_SIZE_CLASSES && classes.length <= MAX_MEDIUM_SIZE_CLASSES);
    container.classList.toggle("many", classes.length > MAX_MEDIUM_SIZE_CLASSES);
    if (this.tweet) this.showTweet(this.tweet);
  }

  /** Return the `classIds` that belong to the panel's classes, in display order. */
  filterClassIds(classIds) {
    return this.classes.map(({ id }) => id).filter((id) => classIds.includes(id));
  }

  showTweet(tweet) {
    const { hint: suggestion } = tweet;
    this.tweet = tweet;
    tweet.checkedClassIds = this.filterClassIds(tweet.checkedClassIds ?? tweet.label ?? suggestion?.suggested ?? []);
    getElement("sheet").dataset.tweet = tweet.id;
    getElement("origin").textContent = describePreselection(tweet);
    getElement("copies").textContent = `×${tweet.copies.toLocaleString("en")} copies, labelled together`;
    getElement("copies").hidden = tweet.copies === 1;
    getElement("urgent").hidden = !tweet.urgent;
    getElement("link").href = `${this.projectUrl}tweets/${tweet.id}/`;
    // The tweet's detail page would reveal its prediction or label.
    getElement("link").hidden = BLIND_QUEUES.includes(tweet.queue);
    getElement("remarks").replaceChildren(...tweet.remarks.map((remark) => createTextElement("li", remark)));
    for (const { id, row } of this.classes) {
      const score = suggestion?.scores[id];
      const isScoreVisible = score >= MIN_DISPLAYED_SCORE || suggestion?.suggested.includes(id);
      row.querySelector(".score").textContent = isScoreVisible ? `${Math.round(score * 100)}%` : "";
      row.querySelector(".why").textContent = suggestion?.words[id]?.join(", ") ?? "";
    }
    this.renderSelection();
    // A review request's remark names the class in question, which is unchecked and often new.
    const reviewedClass = this.classes.find(({ name }) => tweet.remarks[0]?.includes(`“${name}”`));
    const firstCheckedClass = this.classes.find(({ id }) => tweet.checkedClassIds.includes(id));
    this.showClassGuide(reviewedClass ?? firstCheckedClass ?? this.guideClass ?? this.classes[0]);
  }

  toggleClass(classId) {
    const { checkedClassIds } = this.tweet;
    const otherIds = this.multiLabel ? checkedClassIds.filter((id) => id !== classId) : [];
    this.tweet.checkedClassIds = this.filterClassIds(checkedClassIds.includes(classId) ? otherIds : [...otherIds, classId]);
    this.renderSelection();
    this.showClassGuide(this.classes.find(({ id }) => id === classId));
  }

  /** Update the checkboxes, the class badges and the highlighted terms from `tweet.checkedClassIds`. */
  renderSelection() {
    const { text, checkedClassIds, hint: suggestion } = this.tweet;
    const terms = checkedClassIds.flatMap((id) => suggestion?.words[id] ?? []);
    getElement("text").replaceChildren(...highlightTerms(text, terms));
    const badges = [];
    for (const { id, name, colour, row } of this.classes) {
      const isChecked = checkedClassIds.includes(id);
      row.querySelector("input").checked = isChecked;
      if (!isChecked) continue;
      const badge = createTextElement("bdi", name, "chip");
      badge.style.setProperty("--colour", colour);
      badges.push(badge);
    }
    getElement("answer").replaceChildren(...(badges.length ? badges : ["No class ticked"]), ...this.createAlternatives());
  }

  /** Return elements for the two highest-scoring unchecked classes, if the list is too long to show them. */
  createAlternatives() {
    if (this.classes.length <= MAX_MEDIUM_SIZE_CLASSES) return [];
    const getScore = ({ id }) => (this.tweet.checkedClassIds.includes(id) ? 0 : (this.tweet.hint?.scores[id] ?? 0));
    const candidates = this.classes.filter((tweetClass) => getScore(tweetClass) >= MIN_DISPLAYED_SCORE);
    return candidates.toSorted((a, b) => getScore(b) - getScore(a)).slice(0, 2).map((tweetClass) => {
      const shortcut = tweetClass.key && ` (${tweetClass.key})`;
      const percentage = Math.round(getScore(tweetClass) * 100);
      return createTextElement("bdi", `or ${tweetClass.name}${shortcut} ${percentage}%`, "small");
    });
  }

  /** Show only the classes whose names contain `query`. Enter toggles the earliest, then shortest, match. */
  filterRows(query) {
    const substring = query.trim().toLowerCase();
    const getMatchIndex = ({ name }) => name.toLowerCase().indexOf(substring);
    const matches = this.classes.filter((tweetClass) => getMatchIndex(tweetClass) >= 0);
    const [bestMatch] = matches.toSorted((a, b) => getMatchIndex(a) - getMatchIndex(b) || a.name.length - b.name.length);
    this.bestMatch = substring ? bestMatch : null;
    for (const tweetClass of this.classes) {
      tweetClass.row.hidden = !matches.includes(tweetClass);
      tweetClass.row.classList.toggle("first", tweetClass === this.bestMatch);
    }
    this.showClassGuide(this.bestMatch);
  }

  /** Show the description and example tweets of `tweetClass`. Examples are cached unless the request fails. */
  async showClassGuide(tweetClass) {
    if (!tweetClass || tweetClass.id === this.guideClass?.id) return;
    this.guideClass = tweetClass;
    const { id } = tweetClass;
    const [title, description, , exampleList] = getElement("guide").children;
    title.textContent = tweetClass.name;
    description.textContent = tweetClass.description || "No description yet.";
    exampleList.replaceChildren();
    if (!examplePromisesByClassId.has(id)) {
      const promise = fetch(`${this.projectUrl}desk/examples/${id}/`, { headers: { Accept: "application/json" } })
        .then((response) => response.json())
        .catch(() => examplePromisesByClassId.delete(id));
      examplePromisesByClassId.set(id, promise);
    }
    const { examples } = await examplePromisesByClassId.get(id);
    if (!examples || this.guideClass !== tweetClass) return;
    exampleList.replaceChildren(...examples.map((text) => createTextElement("li", text, "tweet-text")));
    if (!examples.length) exampleList.append(createTextElement("li", "Nobody has labelled one yet.", "muted"));
  }
}
