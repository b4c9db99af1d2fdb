# A viewer study. Every setting is optional; these are the defaults, except for the three texts below the title,
# `conditions` and `checkpoint`. Texts are shown as plain text, with their line breaks.
format: 1
title: Real or fake?

# Shown first, with "I agree" and "I do not agree". The choice is recorded. By default nobody is asked.
consent: |
  Replace this with the consent form that your ethics board approved.

  Say who runs the study, how long it takes, what it pays, what is stored, and how to withdraw.

# Shown next, in place of the built-in ones.
instructions: |
  You will see short videos of faces, one at a time. Some are real and some are deepfakes.
  After each, say which you think it was. Do not reload the page during a video: it is shown only once.

# Shown last, once every answer is saved. Give a code, a link or both. In a link, {person} stands for the ID.
completion:
  code: "REPLACE-ME"  # for the participant to paste, as on MTurk
  link: null  # back to the platform, such as https://app.prolific.com/submissions/complete?cc=CODE
  declined_link: null  # for those who do not consent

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
