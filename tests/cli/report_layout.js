// Lists what is wrong with the layout of the report in each frame of this page.
function faultsOf(page) {
  const faults = [];
  if (page.querySelector("script, img")) faults.push("a name became markup");
  if (page.documentElement.scrollWidth > page.documentElement.clientWidth) faults.push("wider than the window");
  for (const chart of page.querySelectorAll("svg")) {
    const frame = chart.getBoundingClientRect();
    const texts = [...chart.querySelectorAll("text")].map((text) => [text.firstChild.data, text.getBoundingClientRect()]);
    texts.forEach(([words, box], i) => {
      const margin = Math.min(box.left - frame.left, frame.right - box.right, box.top - frame.top, frame.bottom - box.bottom);
      if (margin < -1) faults.push(`cut off: ${words}`);
      for (const [otherWords, other] of texts.slice(0, i)) {
        const across = Math.min(box.right, other.right) - Math.max(box.left, other.left);
        const down = Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top);
        // A line's box is a little higher than its letters.
        if (Math.min(across, down) > 3) faults.push(`overlap: ${words} and ${otherWords}`);
      }
    });
  }
  return { charts: page.querySelectorAll("svg").length, faults };
}

window.onload = () => {
  const found = [...document.querySelectorAll("iframe")].map((frame) => [frame.name, faultsOf(frame.contentDocument)]);
  document.body.textContent = JSON.stringify(Object.fromEntries(found));
};
