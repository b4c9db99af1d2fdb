# The tables of ADA-FInfer (Hu et al.). Every `published` figure is the authors', in the order of the columns.
# docs/reproducing.md explains the fields.

_cross_dataset: &cross_dataset
  metric: test/video_auc
  train: {experiment: ada_ffpp, model: ada_finfer, data: ffpp}
  evaluate: {data.eval_selection: adaptive}
  columns:
    Celeb-DF: {evaluate: {data: celebdf}}
    WildDeepfake: {evaluate: {data: wilddeepfake}}
    DFDC: {evaluate: {data: dfdc}}
    KoDF: {evaluate: {data: kodf}}

_ablation: &ablation
  <<: *cross_dataset
  note: >-
    The paper heads this table ACC, but its figures for the full model are the cross-dataset AUCs of its Table 9.
    Ours are AUCs under that protocol.

ada-3:
  title: Partly forged videos (%)
  source: ADA-FInfer, Table 3
  note: >-
    The paper's IoU counts real frames as hits, so read it against the row for always answering real. Localisation
    uses sliding windows, and the AUC one selected clip. Undercover is tested on its videos from the FF++ test split,
    with their originals as the real class, after training on FF++.
  columns:
    FInfer: {train: {model: finfer}, evaluate: {data.eval_selection: random}}
    ADA-FInfer: {train: {model: ada_finfer}, evaluate: {data.eval_selection: adaptive}}
  rows:
    TVIL, video AUC:
      {train: &tvil {data: tvil}, evaluate: *tvil, metric: test/video_auc, published: [86.4, 92.4]}
    TVIL, the paper's IoU:
      <<: &in_tvil {train: *tvil, evaluate: {data: tvil, data.eval_selection: sliding}}
      metric: test/temporal_paper_iou
      published: [86.9, 92.1]
    TVIL, always real: {<<: *in_tvil, metric: test/temporal_always_real_iou}
    TVIL, true overlap: {<<: *in_tvil, metric: test/temporal_overlap}
    TVIL, AP at 0.5: {<<: *in_tvil, metric: test/temporal_ap50}
    TVIL, AP at 0.75: {<<: *in_tvil, metric: test/temporal_ap75}
    Undercover, video AUC:
      train: &ffpp {experiment: ada_ffpp, data: ffpp}
      evaluate: {data: undercover, data.with_originals: true}
      metric: test/video_auc
      published: [86.7, 90.7]
    Undercover, the paper's IoU:
      <<: &in_undercover {train: *ffpp, evaluate: {data: undercover, data.eval_selection: sliding}}
      metric: test/temporal_paper_iou
      published: [87.6, 92.6]
    Undercover, always real: {<<: *in_undercover, metric: test/temporal_always_real_iou}
    Undercover, true overlap: {<<: *in_undercover, metric: test/temporal_overlap}
    Undercover, AP at 0.5: {<<: *in_undercover, metric: test/temporal_ap50}
    Undercover, AP at 0.75: {<<: *in_undercover, metric: test/temporal_ap75}

ada-4:
  <<: *ablation
  title: Prediction way, trained on FF++ (AUC, %)
  source: ADA-FInfer, Table 4
  rows:
    CBP: {train: {model.way: CBP}, published: [76.1, 72.4, 72.6, 70.7]}
    PBC: {train: {model.way: PBC}, published: [75.8, 71.2, 71.4, 70.3]}
    PFBC: {train: {model.way: PFBC}, published: [75.7, 71.5, 71.0, 70.1]}

ada-5:
  <<: *ablation
  title: Selection strategy, trained on FF++ (AUC, %)
  source: ADA-FInfer, Table 5
  rows:
    First: {train: {data.selection: first}, evaluate: {data.eval_selection: first}, published: [75.5, 70.9, 70.4, 68.2]}
    Random:
      {train: {data.selection: random}, evaluate: {data.eval_selection: random}, published: [75.8, 71.7, 71.6, 68.3]}
    Adaptive: {train: {data.selection: adaptive}, published: [76.1, 72.4, 72.6, 70.7]}
    Sliding windows: {train: {data.selection: adaptive}, evaluate: {data.eval_selection: sliding}}

ada-6:
  <<: *ablation
  title: Pyramid, trained on FF++ (AUC, %)
  source: ADA-FInfer, Table 6
  rows:
    Without: {train: {model.encoder.pyramid.bands: []}, published: [72.4, 68.8, 69.0, 68.2]}
    Finest band: {train: {model.encoder.pyramid.bands: [0]}, published: [76.1, 72.4, 72.6, 70.7]}
    Three bands: {train: {model.encoder.pyramid.bands: [0, 1, 2]}}

ada-7:
  title: Multi-Adds (millions)
  source: ADA-FInfer, Table 7
  note: Convolutions only, by the paper's Eq. 34. The paper gives no face size; ours is inferred from its figure.
  scale: 1.0e-6
  columns:
    Per frame: {metric: multi_adds_per_frame}
    Per clip: {metric: multi_adds_per_clip}
  rows:
    ADA-FInfer: {profile: ada_finfer, published: [96.8, null]}
    Meso4: {profile: meso4}
    Xception: {profile: xception}

ada-8:
  title: In-dataset (AUC, %)
  source: ADA-FInfer, Table 8
  note: The paper scores 20 frames of each video. Ours is the frame AUC on one selected clip of each face.
  metric: test/frame_auc
  average: true
  evaluate: {split: test}  # also where the split is ours; evaluate would otherwise score every video
  columns:
    Celeb-DF: {train: &celebdf {data: celebdf}, evaluate: *celebdf}
    WildDeepfake: {train: &wilddeepfake {data: wilddeepfake}, evaluate: *wilddeepfake}
    DFDC: {train: &dfdc {data: dfdc}, evaluate: *dfdc}
    KoDF: {train: &kodf {data: kodf}, evaluate: *kodf}
  rows:
    Meso4:
      train: {model: meso4}
      evaluate: &twenty_frames {data.eval_selection: random, data.clip_length: 20, data.frame_step: 1}
      published: [66.2, 66.5, 76.5, 78.9, 72.0]
    Xception: {train: {model: xception}, evaluate: *twenty_frames, published: [89.8, 86.8, 81.6, 90.2, 87.1]}
    FInfer: {train: {model: finfer}, evaluate: {data.eval_selection: random}, published: [93.3, 81.4, 82.9, 92.8, 87.6]}
    ADA-FInfer:
      {train: {model: ada_finfer}, evaluate: {data.eval_selection: adaptive}, published: [96.5, 85.6, 86.0, 93.7, 90.5]}

ada-9:
  <<: *cross_dataset
  title: Cross-dataset, trained on FF++ (AUC, %)
  source: ADA-FInfer, Table 9
  note: The paper's figures may be frame-level; --level frame gives ours at that level.
  average: true
  rows:
    ADA-FInfer: {published: [76.1, 72.4, 72.6, 70.7, 73.0]}

ada-10:
  title: Cross-manipulation on FF++, trained on one method (AUC, %)
  source: ADA-FInfer, Table 10
  metric: test/video_auc
  average: true
  train: {experiment: ada_ffpp, model: ada_finfer, data: ffpp}
  evaluate: {data: ffpp, data.eval_selection: adaptive}
  columns:
    DF: {evaluate: {data.methods: [Deepfakes]}}
    F2F: {evaluate: {data.methods: [Face2Face]}}
    FS: {evaluate: {data.methods: [FaceSwap]}}
    NT: {evaluate: {data.methods: [NeuralTextures]}}
  rows:
    FInfer on DF:
      train: {model: finfer, data.methods: [Deepfakes]}
      evaluate: &random {data.eval_selection: random}
      skip: DF
      published: [null, 69.4, 74.2, 66.8, 70.1]
    ADA-FInfer on DF: {train: {data.methods: [Deepfakes]}, skip: DF, published: [null, 70.6, 74.4, 67.0, 70.7]}
    FInfer on F2F:
      train: {model: finfer, data.methods: [Face2Face]}
      evaluate: *random
      skip: F2F
      published: [76.3, null, 64.4, 69.8, 70.2]
    ADA-FInfer on F2F: {train: {data.methods: [Face2Face]}, skip: F2F, published: [77.9, null, 65.4, 70.1, 71.1]}
    FInfer on FS:
      train: {model: finfer, data.methods: [FaceSwap]}
      evaluate: *random
      skip: FS
      published: [82.0, 62.4, null, 55.6, 66.7]
    ADA-FInfer on FS: {train: {data.methods: [FaceSwap]}, skip: FS, published: [83.1, 62.9, null, 56.3, 67.4]}
    FInfer on NT:
      train: {model: finfer, data.methods: [NeuralTextures]}
      evaluate: *random
      skip: NT
      published: [79.6, 75.8, 64.7, null, 73.4]
    ADA-FInfer on NT: {train: {data.methods: [NeuralTextures]}, skip: NT, published: [80.6, 78.4, 65.4, null, 74.8]}

ada-11:
  title: In-dataset on FF++ (accuracy, %)
  source: ADA-FInfer, Table 11
  note: Our threshold is chosen on validation videos for balanced accuracy. FF++ has four fakes for each real video.
  metric: test/video_accuracy
  train: {experiment: ada_ffpp, data: ffpp}
  evaluate: {data: ffpp}
  columns:
    FF++: {}
  rows:
    Meso4: {train: {model: meso4}, published: [89.0]}
    Xception: {train: {model: xception}, published: [97.3]}
    # A threshold holds for the selection that it was chosen with, so validation selects as the test does.
    FInfer: {train: {model: finfer, data.eval_selection: random}, published: [94.4]}
    ADA-FInfer: {train: {model: ada_finfer, data.eval_selection: adaptive}, published: [97.4]}

ada-12: &zeta
  <<: *cross_dataset
  title: The threshold zeta, trained on FF++ (AUC, %)
  source: ADA-FInfer, Table 12
  note: The paper's Eq. 4 cannot be used as printed, so our zeta is on a scale of its own.
  average: true
  rows:
    zeta 0.3: {train: {data.zeta: 0.3}, published: [75.4, 71.8, 71.6, 69.8, 72.2]}
    zeta 0.4: {train: {data.zeta: 0.4}, published: [75.8, 72.1, 72.1, 70.4, 72.6]}
    zeta 0.5: {train: {data.zeta: 0.5}, published: [76.1, 72.4, 72.6, 70.7, 73.0]}
    zeta 0.6: {train: {data.zeta: 0.6}, published: [75.7, 72.0, 71.9, 70.1, 72.4]}
    zeta 0.7: {train: {data.zeta: 0.7}, published: [75.3, 71.6, 71.1, 69.4, 71.9]}

ada-13:
  title: Time for each phase, on FF++ (wall-clock seconds)
  source: ADA-FInfer, Table 13
  note: >-
    The authors give 5 h, 2 h and 0.2 h for 4,000 videos on a Titan Xp; these are converted here. Our extraction also
    finds and stores the faces and computes flow, on all workers. Selection times flow and the choice of a clip alone.
  scale: 1
  digits: 2
  train: {experiment: ada_ffpp, model: ada_finfer, data: ffpp}
  columns:
    ADA-FInfer: {}
  rows:
    Extraction, a video:
      {evaluate: &timing {data: ffpp, task: timing, data.eval_selection: adaptive}, metric: timing/extraction_s, published: [4.5]}
    Selection, a video: {evaluate: *timing, metric: timing/selection_s, published: [1.8]}
    Training: {metric: train/seconds, published: [720]}
    Testing, a video: {evaluate: *timing, metric: timing/testing_s, published: [4]}

zeta: *zeta

s-and-t:
  <<: *cross_dataset
  title: Source and target frames, trained on FF++ (AUC, %)
  note: A longer clip leaves more videos unscored, so the rows may cover different videos.
  average: true
  rows:
    s 5, t 5: {train: {model.s: 5, model.t: 5}}
    s 10, t 10: {train: {model.s: 10, model.t: 10}}
    s 10, t 20: {train: {model.s: 10, model.t: 20}}
    s 20, t 10: {train: {model.s: 20, model.t: 10}}
    s 20, t 20: {train: {model.s: 20, model.t: 20}}
    s 30, t 30: {train: {model.s: 30, model.t: 30}}
