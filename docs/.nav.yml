# The order of the site's menu. A page that is not named here falls under the star.
use_index_title: true
nav:
  - tutorial.md
  - detect.md
  - training.md
  - "*.md"
  - API reference: api/*.md
