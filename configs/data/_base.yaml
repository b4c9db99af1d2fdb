root: ???
cache: null  # the face store; by default tellframe/faces in the user's cache folder
workers: null  # by default one for each core
seed: ${seed}
held_out: 0.15  # share of source videos for validation, and for test, where the data set names none
perturb:  # of whole frames, real and fake alike, before faces are found. A checkpoint does not carry it.
  kind: null  # saturation, contrast, blocks, noise, blur, pixelation or compression
  level: 1  # to 5

# The recipe. A checkpoint carries it, and evaluate and detect follow it.
faces:
  size: 256  # side of a stored crop
  margin: 0.3  # added to the longer side of the face's box, as a share of it
  margin_px: 0  # added as well, in pixels of the crop
  align: true  # turn the crop so that the eyes are level
  min_face_px: 40
  smooth_frames: 15  # width of the Hann window that smooths the boxes
  smooth_share: 0.0  # widens that window to a share of the track; the video is then decoded twice
  qp: 6  # H.264 quantiser of the stored crops; 0 is lossless
  whole_frame: false  # look for no face, and squeeze the whole frame into the crop
size: ${.faces.size}  # side of the detector's input
crop: 1.0  # share of the stored crop that the input covers
frame_step: 1  # the detector sees every n-th frame
eval_selection: sliding  # scores the whole video; adaptive, random or first score one clip of each track
zeta: 0.5  # adaptive selection cuts where the scaled motion is above this

# Training only.
selection: random  # or adaptive, or first
clip_length: 8  # for a detector that judges frames one at a time; others use their own window
batch_size: 8  # clips on each device
clips_per_epoch: null  # by default one for each video
paired: false  # put each fake beside the same frames of its original
self_blend: 0.0  # share of the fakes that are made from real clips
forgeries:  # the odds of each way of making them
  self_blend: 1.0
  swap: 0.0
  decoder: 0.0
  mouth: 0.0
  rebuilt_face: 0.0
  rebuilt_frame: 0.0
rebuilt_clips: 1000  # made ahead by the autoencoder, for the last two
maps: []  # map targets, the first that a video has: annotations, mask, difference
annotations: null  # folder of annotation volumes
augment:
  flip: false
  shift: 0.0
  zoom: 0.0
  rotate_deg: 0.0
  degrade: 0.0  # scales the chance of each thing that happens to footage online
