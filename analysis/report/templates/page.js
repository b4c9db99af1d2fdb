const video = document.getElementById("video");
const timelines = document.querySelectorAll(".timeline");
const seek = (seconds) => { video.currentTime = Math.max(seconds, 0); };
const INSIDE_S = 0.002; // a frame's own time, once rounded, can show the frame before it

for (const player of document.querySelectorAll("video[data-start]")) {
  player.currentTime = Number(player.dataset.start) + INSIDE_S;
}

if (video) {
  for (const timeline of timelines) {
    const length = Number(timeline.ariaValueMax);
    timeline.addEventListener("click", (event) => {
      const box = timeline.getBoundingClientRect();
      seek((length * (event.clientX - box.left)) / box.width);
    });
    timeline.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, Home: -length, End: length }[event.key];
      if (!step) return;
      event.preventDefault();
      seek(video.currentTime + step);
    });
  }
  for (const button of document.querySelectorAll("[data-seek]")) {
    button.addEventListener("click", () => {
      seek(Number(button.dataset.seek) + INSIDE_S);
      video.scrollIntoView({ block: "nearest", behavior: "smooth" });
    });
  }
  video.addEventListener("timeupdate", () => {
    for (const timeline of timelines) {
      timeline.ariaValueNow = video.currentTime.toFixed(1);
      timeline.style.setProperty("--now", `${Math.min((100 * video.currentTime) / timeline.ariaValueMax, 100)}%`);
    }
  });
}
