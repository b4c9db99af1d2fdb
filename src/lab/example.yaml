# A viewer study. Every setting is optional; these are the defaults, except for `conditions` and `checkpoint`.
format: 1
title: Real or fake?
seed: 0  # fixes the choice of videos, and each participant's trials
task: single  # or pairs: a real and a fake side by side, to rate how hard the fakes are

split: test  # or train, val, all
videos_per_class: 50  # this many fakes, and as many reals
per_person: null  # of each class; by default all of them
one_per_source: true  # never both a real and a fake made from it, nor two fakes of one real

conditions: [unaided, badge, caricature]
assignment: within  # everyone meets every condition; or between: one condition each
aid_on: flagged  # what the detector calls fake, false alarms included; or fakes: exactly the fakes, as in the paper
checkpoint: best.ckpt  # relative to this file; needed for caricatures, and for aid_on: flagged
alpha: 10  # strength of the caricatures

durations_ms: [300, 500, 1000, 3000, 5000]
countdown_s: 3
blocks: 5  # with a break between them
attention_checks: true  # one in each block
engagement_probes: true  # one in each block
size: 300  # side of a clip, in pixels
fps: 30
