# The order of the site's menu. A page that is not named here falls under the star.
nav:
  - tutorial.md
  - detect.md
  - training.md
  - "*.md"
  - API reference:
      - api/tellframe.md
      - api/*.md
