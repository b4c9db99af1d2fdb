# The tables of the Deepfake Caricatures supplement (Fosco et al.). Every `published` figure is quoted from it.
# Its CariNet trains on FF++, with an attention module that was trained on the DFDC preview.

_unseen_sets: &unseen_sets
  Celeb-DF: {evaluate: {data: celebdf}}
  DFDC preview: {evaluate: {data: dfdcp}}
  FaceShifter: {evaluate: {data: faceshifter, data.methods: [FaceShifter]}}
  DeeperForensics: {evaluate: {data: deeperforensics}}

_carinet: &carinet
  attention: {experiment: carinet_dfdcp, model: carinet, data: dfdcp}
  train: {experiment: carinet_ffpp, model: carinet}

carinet-4:
  title: Unseen data sets, trained on FF++ (AUC, %)
  source: Deepfake Caricatures supplement, Table 4
  note: &maps >-
    The authors' human maps are not public. The DFDCp row needs your own (--data dfdcp.annotations=DIR). On FF++, our
    attention module learns from masks, else from the difference between a fake and its original.
  caution: The supplement's DFDC column mixes figures for the preview and for the full data set.
  metric: test/video_auc
  train: {data: ffpp}
  columns: *unseen_sets
  rows:
    Xception: {train: {model: xception}, published: [73.7, 65.7, 72.0, 84.5]}
    CNN-GRU: {train: {model: cnn_gru}, published: [69.8, 63.7, 80.8, 74.1]}
    CariNet DFDCp: {<<: *carinet, published: [87.6, 77.1, 98.9, 99.3]}
    CariNet FF++: {train: {experiment: carinet_ffpp, model: carinet}}

carinet-5:
  title: Unseen manipulations on FF++, trained on the other three (AUC, %)
  source: Deepfake Caricatures supplement, Table 5
  note: *maps
  metric: test/video_auc
  average: true
  train: {data: ffpp}
  evaluate: {data: ffpp}
  columns:
    DF: {train: {data.methods: [Face2Face, FaceSwap, NeuralTextures]}, evaluate: {data.methods: [Deepfakes]}}
    FS: {train: {data.methods: [Deepfakes, Face2Face, NeuralTextures]}, evaluate: {data.methods: [FaceSwap]}}
    F2F: {train: {data.methods: [Deepfakes, FaceSwap, NeuralTextures]}, evaluate: {data.methods: [Face2Face]}}
    NT: {train: {data.methods: [Deepfakes, Face2Face, FaceSwap]}, evaluate: {data.methods: [NeuralTextures]}}
  rows:
    Xception: {train: {model: xception}, published: [93.9, 51.2, 86.8, 79.7, 77.9]}
    CNN-GRU: {train: {model: cnn_gru}, published: [97.6, 47.6, 85.8, 86.6, 79.4]}
    CariNet DFDCp: {<<: *carinet, published: [99.9, 99.9, 99.8, 99.4, 99.8]}
    CariNet FF++: {train: {experiment: carinet_ffpp, model: carinet}}

carinet-6:
  title: Unseen perturbations on FF++ (AUC, %)
  source: Deepfake Caricatures supplement, Table 6
  note: *maps
  caution: The supplement names no level. Ours is the mean over all five.
  metric: test/video_auc
  train: {data: ffpp}
  evaluate: {data: ffpp}
  columns:
    Clean: {}
    Contrast: {evaluate: {data.perturb.kind: contrast}, levels: &levels [1, 2, 3, 4, 5]}
    Noise: {evaluate: {data.perturb.kind: noise}, levels: *levels}
    Blur: {evaluate: {data.perturb.kind: blur}, levels: *levels}
    Pixelation: {evaluate: {data.perturb.kind: pixelation}, levels: *levels}
  rows:
    Xception: {train: {model: xception}, published: [99.8, 98.6, 53.8, 60.2, 74.2]}
    CNN-GRU: {train: {model: cnn_gru}, published: [99.9, 98.8, 47.9, 71.5, 86.5]}
    CariNet DFDCp: {<<: *carinet, published: [99.9, 99.9, 78.3, 93.3, 97.5]}
    CariNet FF++: {train: {experiment: carinet_ffpp, model: carinet}}

attention:
  title: CariNet-S's attention, trained on FF++ (AUC, %)
  source: Deepfake Caricatures, the ablation in an earlier version (arXiv 2206.00535)
  note: *maps
  caution: The published figure is a mean AUC; we assume that it is over these four data sets.
  metric: test/video_auc
  average: true
  train: {experiment: carinet_ffpp, data: ffpp}
  columns: *unseen_sets
  rows:
    No attention: {train: {model: carinet_s_no_attention}, published: [null, null, null, null, 80.8]}
    Fixed Gaussian: {train: {model: carinet_s_gaussian}, published: [null, null, null, null, 77.9]}
    Ungated: {train: {model: carinet_s_ungated}, published: [null, null, null, null, 83.7]}
    Full: {train: {model: carinet_s}, published: [null, null, null, null, 86.0]}
