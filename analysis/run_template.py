"""The Jinja template of a run's page."""

TEMPLATE = """{% extends "base.html" %}
{% block title %}{{ page.name | printable }}{% endblock %}
{% macro figure(value) %}{{ "-" if value is none else "%.3f" | format(value) }}{% endmacro %}
{% macro measures(name, part) %}
<tr><th><bdi>{{ name | printable }}</bdi></th>
<td>{{ part.get("real_videos") }}</td><td>{{ part.get("fake_videos") }}</td>
<td><b>{{ figure(part.get("video_auc")) }}</b>{% if part.get("video_auc_low") is not none %}
  <span class="note">{{ "%.2f to %.2f" | format(part.video_auc_low, part.video_auc_high) }}</span>{% endif %}</td>
{% for name in ("ap", "eer", "tpr_at_1pct", "tpr_at_5pct") %}
<td>{{ figure(part.get("video_" + name)) }}</td>{% endfor %}
</tr>
{% endmacro %}
{% macro table() %}
<div class="wide"><table>
<thead><tr><th>Videos</th><th>Real</th><th>Fake</th><th>AUC, with 95% interval</th><th>AP</th><th>EER</th>
<th>TPR at 1%</th><th>TPR at 5%</th></tr></thead>
{{ caller() }}
</table></div>
{% endmacro %}
{% block body %}
<style>
figure { align-content: start; }
.wide { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums; }
td, th { padding: 4px 10px; border-top: 1px solid var(--line); text-align: right; white-space: nowrap; }
th:first-child, .unscored td { text-align: left; font-weight: 400; }
thead th { border: 0; color: var(--faint); font-weight: 400; }
.kinds { display: grid; grid-template-columns: repeat(auto-fill, minmax(230px, 1fr)); gap: 16px 24px; }
.kinds svg { display: block; width: 100%; height: 64px; border-bottom: 1px solid var(--faint); }
.kinds rect { fill: var(--tone); }
.kinds path { stroke-dasharray: 4 3; }
#scores .kinds { margin-top: 12px; }
#plot { display: block; width: 100%; max-width: 760px; margin: 10px auto; border: 1px solid var(--line); }
#plot g > * { fill-opacity: 0.75; }
#plot .wrong { stroke: var(--ink); stroke-width: 2; }
.legend { display: flex; flex-wrap: wrap; gap: 0 16px; justify-content: center; font-size: 0.9rem; }
</style>
<nav><b>tellframe</b></nav>
<h1><bdi>{{ page.name | printable }}</bdi>: {{ "validation" if page.split == "val" else "test" }} videos</h1>

<section class="card" id="metrics">
<p>{{ page.network }}, protocol {{ of.get("protocol", "tellframe") }}. An error here is a score on the wrong side of
{{ "%.2f" | format(of.threshold) }}, the cut at which accuracy is measured.
{% if of.get("partial") %}This copy of the data set is partial.{% endif %}
{% if page.metrics.get("generated_data") %}The detector was trained on drawn faces.{% endif %}</p>
{% call table() %}{{ measures("all", of) }}
{% for name, part in parts.items() if name not in folded %}{{ measures(name, part) }}{% endfor %}{% endcall %}
{% if folded %}<details><summary>By the other columns</summary>
{% call table() %}{% for name in folded %}{{ measures(name, parts[name]) }}{% endfor %}{% endcall %}
</details>{% endif %}
{% if page.split == "test" %}
<p class="note">What you change after seeing these was chosen on test videos.</p>{% endif %}
</section>

{% for rows in worst if rows %}
{% set fake = rows[0].label %}
<section class="card" id="{{ 'misses' if fake else 'false-alarms' }}">
<h2>{{ "Worst misses" if fake else "Worst false alarms" }}</h2>
<p class="note">The {{ "fakes with the lowest" if fake else "reals with the highest" }} scores, each at its most
suspicious frame. Brighter areas counted most towards fake; every map is scaled to its own peak.</p>
<div class="moments">
{% for row in rows %}
{% set wrong = (row.p_fake > of.threshold) != fake %}
<figure>
{% for picture in pictures.get(row.video, ()) %}
<img src="{{ picture }}" width="224" height="224" alt="{{ 'The face' if loop.first else 'Its heat map' }}">
{% endfor %}
<figcaption><b>{{ "%.3f" | format(row.p_fake) }}</b>
<span class="badge {{ 'fake' if wrong }}">{{ ("miss" if fake else "false alarm") if wrong else "called right" }}</span>
<bdi>{{ row.method | printable }}</bdi>
<span class="note"><bdi>{{ row.video | printable }}</bdi>{% if row.video in page.moments %}
  at {{ "%.1f" | format(page.moments[row.video].time_s) }} s{% else %} (no footage at hand){% endif %}</span>
</figcaption>
</figure>
{% endfor %}
</div>
</section>
{% endfor %}

<section class="card" id="scores">
<h2>Scores by method</h2>
<p class="note">From 0 (looks real) to 1 (looks forged). The dashed line is the cut.</p>
<div class="kinds">
{% for kind in distributions %}
<figure class="{{ 'fake' if kind.label else 'real' }}">
<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="Histogram of scores">
{% for count in kind.counts %}{% if count %}
{% set height = 100 * count / kind.counts | max %}{% set width = 100 / loop.length %}
<rect x="{{ loop.index0 * width }}" y="{{ 100 - height }}" width="{{ 0.9 * width }}" height="{{ height }}">
<title>{{ count }} from {{ "%.2f to %.2f" | format(loop.index0 / loop.length, loop.index / loop.length) }}</title>
</rect>
{% endif %}{% endfor %}
<path d="M{{ 100 * of.threshold }} 0v100"/></svg>
<figcaption><b><bdi>{{ kind.name | printable }}</bdi></b> <span class="note">{{ kind.wrong }} of {{ kind.counts | sum }}
{{ "missed" if kind.label else "flagged" }}{% if kind.metrics %}; AUC {{ figure(kind.metrics.video_auc) }}{% endif %}
</span></figcaption>
</figure>
{% endfor %}
</div>
</section>

{% if scatter %}
<section class="card" id="embedding">
<h2>Embedding</h2>
<p class="note">What the network decides from, for {{ scatter.points | length }} of {{ page.rows | length }} videos, on
its first two principal components ({{ "%.0f%% and %.0f%%" | format(100 * scatter.shares[0], 100 * scatter.shares[1]) }}
of the variance). Reals are discs and fakes squares; errors are outlined. Point at one for its name.</p>
<svg id="plot" viewBox="-380 -230 760 460" role="img" aria-label="Embedding plot"><g>
{% for row, x, y, colour in scatter.points %}
<rect x="{{ "%.1f" | format(720 * x - 5) }}" y="{{ "%.1f" | format(-420 * y - 5) }}" width="10" height="10"
  rx="{{ 0 if row.label else 5 }}" fill="{{ colour }}"
  class="{{ 'wrong' if (row.p_fake > of.threshold) != row.label }}">
<title>{{ row.video | printable }}: {{ "%.3f" | format(row.p_fake) }}</title></rect>
{% endfor %}
</g></svg>
<p class="legend">{% for name, colour in scatter.legend %}
<span><span style="color: {{ colour }}">{{ "●" if loop.first else "■" }}</span> <bdi>{{ name | printable }}</bdi></span>
{% endfor %}</p>
</section>
{% endif %}

{% if page.unscored %}
<section class="card unscored" id="unscored">
<h2>{{ page.unscored | length }} with no score</h2>
<p class="note">They are in no figure above.{% if page.unscored[50:] %} The predictions list them all.{% endif %}</p>
<details><summary>Why</summary><div class="wide"><table>
{% for row in (page.unscored | rejectattr("status", "eq", "missing") | list
  + page.unscored | selectattr("status", "eq", "missing") | list)[:50] %}
<tr><td><bdi>{{ row.video | printable }}</bdi></td><td>{{ row.reason | printable }}</td></tr>
{% endfor %}
</table></div></details>
</section>
{% endif %}
{% endblock %}
"""
