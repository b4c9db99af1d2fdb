# The order of the site's menu. A page that is not named here falls under the star.
nav:
  - tutorial.md
  - app.md
  - detect.md
  - training.md
  - own-detector.md
  - paper.md
  - "*.md"
  - API reference:
      - api/tellframe.md
      - api/*.md
