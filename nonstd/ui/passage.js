// The HTML arrives escaped. Offsets are Python's, in data-start, since JavaScript's are UTF-16.
export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".passage");
  let isNewText = false, hadFocus = false;
  if (root.renderedHtml !== data.html) {
    hadFocus = root.contains(root.getRootNode().activeElement);
    const { textContent, scrollTop } = root.querySelector(".nonstd-text") ?? {};
    root.innerHTML = root.renderedHtml = data.html;
    // A ruling rerenders the same text with other marks, and must keep the scroll position.
    const container = root.querySelector(".nonstd-text");
    isNewText = container.textContent !== textContent;
    if (!isNewText) container.scrollTop = scrollTop;
  }
  if (!data.isClickable) return;

  const words = [...root.querySelectorAll("[data-start]")];
  const selectedWord = words.find((word) => Number(word.dataset.start) === data.selectedStart);
  for (const word of words) {
    word.setAttribute("role", "button");
    word.classList.toggle("selected", word === selectedWord);
    // Roving tabindex: the text is one tab stop, and the arrow keys move the focus within it.
    word.tabIndex = word === (selectedWord ?? words[0]) ? 0 : -1;
  }
  if (isNewText && selectedWord) {
    const container = selectedWord.closest(".nonstd-text");
    const offset = selectedWord.getBoundingClientRect().bottom - container.getBoundingClientRect().top;
    if (offset > container.clientHeight) container.scrollTop = offset - container.clientHeight / 2;
  }
  if (hadFocus) selectedWord?.focus({ preventScroll: true });

  const selectWord = (word) => word && setTriggerValue("clicked", word.dataset.start);
  root.onclick = (event) => selectWord(event.target.closest("[data-start]"));
  root.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (step) words[words.indexOf(event.target) + step]?.focus();
    else if (event.key === "Enter" || event.key === " ") selectWord(event.target);
    else return;
    event.preventDefault();
  };
}
