# Protocols for any detector: add model=NAME or experiment=NAME to the command, or give --checkpoint.

_ffpp: &ffpp
  metric: test/video_auc
  train: {data: ffpp}
  evaluate: {data: ffpp}

in-dataset:
  title: In-dataset (video AUC, %)
  metric: test/video_auc
  evaluate: {split: test}  # also where the split is ours; evaluate would otherwise score every video
  columns:
    Detector: {}
  rows:
    FF++: {train: {data: ffpp}, evaluate: {data: ffpp}}
    Celeb-DF: {train: {data: celebdf}, evaluate: {data: celebdf}}
    DFDC: {train: {data: dfdc}, evaluate: {data: dfdc}}
    DFDC preview: {train: {data: dfdcp}, evaluate: {data: dfdcp}}
    WildDeepfake: {train: {data: wilddeepfake}, evaluate: {data: wilddeepfake}}
    KoDF: {train: {data: kodf}, evaluate: {data: kodf}}
    LAV-DF: {train: {data: lavdf}, evaluate: {data: lavdf}}

cross-dataset:
  <<: *ffpp
  title: Cross-dataset, one checkpoint (video AUC, %)
  columns:
    Detector: {}
  rows:
    FF++: {}
    Celeb-DF: {evaluate: {data: celebdf}}
    DFDC: {evaluate: {data: dfdc}}
    DFDC preview: {evaluate: {data: dfdcp}}
    WildDeepfake: {evaluate: {data: wilddeepfake}}
    KoDF: {evaluate: {data: kodf}}
    FaceShifter: {evaluate: {data: faceshifter, data.methods: [FaceShifter]}}
    DeeperForensics: {evaluate: {data: deeperforensics}}
    DeepFakeDetection: {evaluate: {data: deepfakedetection}}
    LAV-DF: {evaluate: {data: lavdf}}

train-on-one:
  <<: *ffpp
  title: Cross-manipulation on FF++, trained on one method (video AUC, %)
  columns:
    DF: {evaluate: {data.methods: [Deepfakes]}}
    F2F: {evaluate: {data.methods: [Face2Face]}}
    FS: {evaluate: {data.methods: [FaceSwap]}}
    NT: {evaluate: {data.methods: [NeuralTextures]}}
  rows:
    Trained on DF: {train: {data.methods: [Deepfakes]}}
    Trained on F2F: {train: {data.methods: [Face2Face]}}
    Trained on FS: {train: {data.methods: [FaceSwap]}}
    Trained on NT: {train: {data.methods: [NeuralTextures]}}

leave-one-out:
  <<: *ffpp
  title: Cross-manipulation on FF++, trained on the other three (video AUC, %)
  average: true
  columns:
    DF: {train: {data.methods: [Face2Face, FaceSwap, NeuralTextures]}, evaluate: {data.methods: [Deepfakes]}}
    F2F: {train: {data.methods: [Deepfakes, FaceSwap, NeuralTextures]}, evaluate: {data.methods: [Face2Face]}}
    FS: {train: {data.methods: [Deepfakes, Face2Face, NeuralTextures]}, evaluate: {data.methods: [FaceSwap]}}
    NT: {train: {data.methods: [Deepfakes, Face2Face, FaceSwap]}, evaluate: {data.methods: [NeuralTextures]}}
  rows:
    Detector: {}

robustness:
  <<: *ffpp
  title: Perturbations of FF++ (video AUC, %)
  note: A video in which no face is found any more is unscored, and is left out of that cell's AUC.
  curves: Level
  columns:
    "0": {levels: [0]}
    "1": {levels: [1]}
    "2": {levels: [2]}
    "3": {levels: [3]}
    "4": {levels: [4]}
    "5": {levels: [5]}
  rows:
    Saturation: {evaluate: {data.perturb.kind: saturation}}
    Contrast: {evaluate: {data.perturb.kind: contrast}}
    Blocks: {evaluate: {data.perturb.kind: blocks}}
    Noise: {evaluate: {data.perturb.kind: noise}}
    Blur: {evaluate: {data.perturb.kind: blur}}
    Pixelation: {evaluate: {data.perturb.kind: pixelation}}
    Compression: {evaluate: {data.perturb.kind: compression}}

localisation:
  <<: *ffpp
  title: Localisation on spliced FF++ videos (%)
  note: Each fake is cut into its original over one random stretch. The unspliced real videos count too.
  columns:
    Quarter forged: {evaluate: {splice: 0.25}}
    Half forged: {evaluate: {splice: 0.5}}
    Three quarters forged: {evaluate: {splice: 0.75}}
  rows:
    True overlap: {metric: test/temporal_overlap}
    True overlap, spliced videos alone: {metric: test/temporal_fakes_overlap}
    AP at IoU 0.5: {metric: test/temporal_ap50}
    AP at IoU 0.75: {metric: test/temporal_ap75}
    The paper's IoU: {metric: test/temporal_paper_iou}
    The paper's IoU, always real: {metric: test/temporal_always_real_iou}
    Video AUC: {}

attack:
  <<: *ffpp
  title: The adaptive attack on FF++ (video AUC, %)
  note: A video that a selection cannot score counts as the most real.
  evaluate: {data: ffpp, task: attack, budgets: [15, 30, 60]}
  metric: attack/{row}/{column}_auc
  columns:
    First: {key: first}
    Random: {key: random}
    Adaptive: {key: adaptive}
    Sliding: {key: sliding}
  rows:
    Whole fake: {key: whole}
    60 frames at random: {key: random_60}
    30 frames at random: {key: random_30}
    15 frames at random: {key: random_15}
    60 frames where lowest: {key: lowest_60}
    30 frames where lowest: {key: lowest_30}
    15 frames where lowest: {key: lowest_15}
