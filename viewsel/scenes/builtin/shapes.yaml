# A shape is a list of parts, in centimetres: x along its back, y from its back to its front, z up. Its bounding
# box is scaled to the size of the piece that uses it. An extent is [x0, x1, y0, y1, z0, z1].
#
# The first key of a part is its primitive. Keys that are not listed below are arguments of that primitive.
#   box, or a name in `solids`     an extent; `along` gives the axis of a solid
#   use                            another shape, or a list from which each variant takes one
#   lathe loft pad panel slab tube   see modelling/primitives.py
#   curtain drape heap             see modelling/cloth.py
#   fronts                         see modelling/joinery.py
#   book_row fronds leaves notes packets pile   see modelling/clutter.py
#   person                         see modelling/people.py
#
# These keys modify any part, in this order:
#   p       probability that a variant has the part
#   fit     extent to which the part is scaled
#   rumple  depth of random dents
#   folds   depth of random vertical folds
#   dye     palette from which each copy samples a tint
#   turn    [axis, degrees, ...]: rotations about the part's centre
#   jitter  [axis, maximum degrees, ...]: random rotations about the part's centre
#   paint   index into the piece's colours, or a list that the copies cycle through; added to the part's own
#   shade   factor of the colour
#   at      translation
#   repeat  [axis, copy count, step, ...]
#   mirror  axes along which a copy is added, mirrored about 0
#   spin    number of copies around the z axis

# Solids of revolution. `profile` has [radius, height] points. A `squareness` near 1 gives a rounded box.
solids:
  rod: {profile: [[0, 0], [1, 0], [1, 1], [0, 1]], sides: 12}
  disc: {profile: [[0, 0], [1, 0], [1, 1], [0, 1]], sides: 28}
  plate: {profile: [[0, 0], [1, 0], [1, 1], [0, 1]], sides: 24, squareness: .75}
  peg: {profile: [[0, 0], [.55, 0], [1, 1], [0, 1]], sides: 8}
  bead: {profile: [[0, 0], [1, .6], [.7, .9], [0, 1]], sides: 6}
  ball: {profile: [[0, 0], [.5, .07], [.87, .25], [1, .5], [.87, .75], [.5, .93], [0, 1]], sides: 12}
  turned: {profile: [[0, 0], [.5, 0], [.65, .12], [.45, .16], [1, .6], [.55, .7], [.9, .76], [.9, 1], [0, 1]], sides: 8}
  cone: {profile: [[1, 0], [.6, 1], [0, 1]]}
  bell: {profile: [[1, 0], [.72, .3], [.52, .65], [.42, 1], [0, 1]]}
  drum: {profile: [[1, 0], [.92, 1], [0, 1]], sides: 16}
  dome: {profile: [[0, 0], [.55, .15], [.9, .55], [1, 1], [0, 1]]}
  cup: {profile: [[0, 0], [.78, 0], [1, 1], [.9, 1], [.7, .08], [0, .08]]}
  pail: {profile: [[0, 0], [.8, 0], [.96, .93], [1, .93], [1, 1], [.92, 1], [.75, .05], [0, .05]], sides: 16, squareness: .7}
  bowl: {profile: [[0, 0], [.45, 0], [.85, .5], [1, 1], [.92, 1], [.72, .5], [0, .2]]}
  vase: {profile: [[0, 0], [.55, 0], [.9, .18], [1, .4], [.85, .62], [.35, .85], [.5, 1], [0, .9]]}
  bottle: {profile: [[0, 0], [1, 0], [1, .6], [.35, .78], [.35, 1], [0, 1]], sides: 10}
  soft: {profile: [[0, 0], [.9, 0], [.97, .1], [1, .3], [1, .7], [.97, .9], [.9, 1], [0, 1]], sides: 16, squareness: .7}
  cushion: {profile: [[0, 0], [.35, .02], [.62, .1], [.85, .27], [1, .5], [.85, .73], [.62, .9], [.35, .98], [0, 1]],
            sides: 24, squareness: .75}
  sack: {profile: [[0, 0], [.85, 0], [1, .2], [1, .45], [.9, .72], [.6, .95], [0, 1]], sides: 14, squareness: .4}
  basin: {profile: [[0, 0], [.55, .05], [.85, .45], [1, .85], [1, 1], [.86, 1], [.76, .6], [.5, .25], [0, .18]], sides: 24,
          squareness: .3}
  trough: {profile: [[1, .96], [1, 1], [.9, 1], [.86, .2], [.75, 0], [0, 0]], sides: 24, squareness: .85}
  tub: {profile: [[1, 0], [1, .96], [.98, 1], [.87, 1], [.83, .9], [.76, .35], [.6, .17], [0, .15]], sides: 32, squareness: .85}

shapes:
  block: [{box: [0, 100, 0, 100, 0, 100]}]
  round_block: [{disc: [0, 100, 0, 100, 0, 100]}]
  rounded_block: [{plate: [0, 100, 0, 100, 0, 100]}]
  pipe: [{rod: [0, 100, 0, 100, 0, 100]}]

  # Doors. Colours: frame, leaf, metal.
  door_frame:
    - {box: [38, 46, 0, 16, 0, 200], mirror: x}
    - {box: [-46, 46, 0, 16, 200, 208]}
    - {box: [37, 38, 6, 9, 0, 200], mirror: x, shade: .8}
  door_panel: [{panel: [-11, 11, 0, 1, 0, 60], profile: [[0, .6, .9], [1.2, .1, .55], [3, .1, .85], [5, 1, 1]]}]
  leaf_six_panels:
    - {use: door_panel, fit: [5, 28, 2, 3, 20, 80], mirror: xy}
    - {use: door_panel, fit: [5, 28, 2, 3, 98, 156], mirror: xy}
    - {use: door_panel, fit: [5, 28, 2, 3, 165, 188], mirror: xy}
  leaf_two_panels:
    - {panel: [-27, 27, 2, 3, 20, 82], profile: &moulding [[0, .6, .9], [1.2, .1, .55], [3, .1, .85], [6, 1, 1]], mirror: y}
    - {panel: [-27, 27, 2, 3, 100, 186], profile: *moulding, mirror: y}
  leaf_flat: [{box: [-37, -36, -2.2, 2.2, 20, 30], repeat: [z, 3, 75], shade: .5}]
  leaf_louvres: [{box: [4, 33, -2.3, 2.3, 15, 17], repeat: [z, 30, 6], mirror: x, shade: .6}]
  door_knob: [{ball: [27, 33, 3, 8, 92, 98], mirror: y}, {rod: [27, 33, -3, 3, 92, 98], along: y}, {rod: [28, 33, -3, 3, 108, 113], along: y, p: .3}]
  door_lever: [{tube: [[31, 1, 98], [31, 7, 98], [19, 7, 98.1]], radius: 1.2, mirror: y}, {box: [28, 34, -2.6, 2.6, 90, 105]}]
  door_leaf:
    - {box: [-37, 37, -2, 2, 1, 199.4], paint: 1}
    - {use: [leaf_six_panels, leaf_flat, leaf_two_panels, leaf_flat, leaf_six_panels, leaf_flat, leaf_six_panels, leaf_two_panels], paint: 1}
    - {use: [door_knob, door_lever, door_knob], paint: 2}
  door_closed: [{use: door_frame}, {use: door_leaf, at: [0, 8, 0]}, {box: [-38, 38, 6.5, 7.5, 0, 200], shade: .2}]
  door_open: [{use: door_leaf, turn: [z, 90]}]
  door_ajar: [{use: door_leaf, turn: [z, 65]}]
  door_office:
    - {use: door_frame}
    - {box: [-37.4, 37.4, 6, 10, 1, 199.4], paint: 1}
    - {box: [-38, 38, 6.5, 7.5, 0, 200], shade: .2}
    - {use: door_lever, at: [0, 8, 0], paint: 2}
    - {box: [8, 24, 10, 10.4, 115, 180], paint: 2, shade: .3, p: .4}
    - {box: [-35, 35, 10, 10.3, 3, 24], paint: 2, p: .4}
    - {box: [-30, -4, 10, 15, 190, 196], paint: 2, p: .5}
  door_closet:
    - {box: [74, 81, 0, 16, 0, 200], mirror: x}
    - {box: [-81, 81, 0, 16, 200, 207]}
    - {box: [-74, 74, 6, 8, 0, 200], shade: .2}
    - {box: [.4, 73.6, 8, 12, 1, 199], mirror: x, paint: 1}
    - {use: [leaf_louvres, leaf_six_panels, leaf_flat, leaf_two_panels], at: [37, 10, 0], mirror: x, paint: 1}
    - {bead: [5, 9, 12, 15, 93, 97], along: y, mirror: x, paint: 2}
  door_glazed:
    - {use: door_frame}
    - {panel: [-38, 38, 6, 10, 0, 200], profile: [[0, 1, 1], [12, 1, 1], [12.1, .2, 0]], paint: 1}
    - {box: [-27, 27, 6, 7, 11, 189], paint: 3}
    - {box: [8, 10, 7, 9, 12, 188], mirror: x, paint: 1, p: .6}
    - {box: [-26, 26, 7, 9, 46, 48], repeat: [z, 4, 35], paint: 1, p: .6}
    - {use: door_lever, at: [0, 8, 0], paint: 2}
  archway: [{box: [59, 60, 0, 16, 0, 209], mirror: x}, {box: [-60, 60, 0, 16, 209, 210]}]

  # Windows. Colours: frame, view.
  window_frame:
    - {box: [53, 60, 0, 13.6, 5, 133], mirror: x}
    - {box: [-60, 60, 0, 13.6, 133, 140]}
    - {box: [-60, 60, 0, 16, 0, 5]}
    - {box: [-53, 53, 3, 4, 5, 133], paint: 1}
    - {panel: [-53, 53, 4, 7, 5, 133], profile: [[0, 1, .9], [4, 1, .9], [4.1, 0, 0]]}
  window_sash: [{use: window_frame}, {box: [-53, 53, 4, 9, 66, 71]}]
  window_casement: [{use: window_frame}, {box: [-4, 4, 4, 10, 5, 133]}, {box: [-53, 53, 4, 8, 66, 70], p: .5}]
  window_grid: [{use: window_sash}, {box: [16.5, 18.5, 4, 6, 5, 133], mirror: x}, {box: [-53, 53, 4, 6, 36, 38], repeat: [z, 2, 63]}]
  window_double:
    - {use: [window_sash, window_grid, window_frame], fit: [0, 90, 0, 16, 0, 140], mirror: x}
  window_triple: [{use: [window_sash, window_frame, window_casement], fit: [-120, -40, 0, 16, 0, 150], repeat: [x, 3, 80]}]
  window_french:
    - {use: window_frame, fit: [0, 80, 0, 16, 0, 205], mirror: x}
    - {box: [27, 29, 4, 6, 5, 198], repeat: [x, 2, 24], mirror: x, p: .6}
    - {box: [-76, 76, 4, 6, 42, 44], repeat: [z, 4, 38], p: .6}
  blinds_venetian:
    - {box: [-55, 55, 0, 4, 126, 131]}
    - {box: [-54, 54, 1.9, 2.1, 2, 6], turn: [x, 35], repeat: [z, 28, 4.4]}
    - {box: [-54, 54, 0, .2, 2.6, 3.8], repeat: [z, 28, 4.4], shade: .6}
    - {box: [36, 36.6, 3, 3.4, 0, 126], mirror: x, shade: .8}
    - {box: [-54, 54, .5, 3.5, 0, 2]}
  blinds_closed: [{box: [-55, 55, 0, 4, 126, 131]}, {box: [-54, 54, 1, 2, 2, 126], paint: 1}, {box: [-54, 54, .5, 3.5, 0, 2]}]
  blinds_double: [{use: [blinds_venetian, blinds_closed], fit: [1, 80, 0, 4, 0, 131], mirror: x}]
  blinds_roller: [{rod: [-55, 55, 0, 4, 126, 131], along: x}, {box: [-54, 54, 1, 2, 1, 128]}, {box: [-54, 54, .5, 2.5, 0, 2], shade: .8}]
  blinds_vertical:
    - {box: [-90, 90, 0, 6, 145, 152]}
    - {box: [-89, -80, 2.9, 3.1, 0, 145], turn: [z, 28], repeat: [x, 22, 8]}
    - {box: [-82, -80.5, 2, 2.2, 0, 145], repeat: [x, 21, 8], shade: .6}

  # Curtains. Colours: cloth, rod.
  curtain_rod: [{tube: [[-88, 6, 222], [88, 6, 222]], radius: 1.2, paint: 1}, {box: [78, 80, -2, 6, 221, 223], mirror: x, paint: 1}]
  curtains_open: [{use: curtain_rod}, {curtain: [-84, -38, 1, 12, 0, 224], pitch: 11, mirror: x}]
  curtains_half: [{use: curtain_rod}, {curtain: [-84, -16, 1, 12, 0, 224], pitch: 13, mirror: x}]
  curtains_drawn: [{use: curtain_rod}, {curtain: [-84, 0, 1, 12, 0, 224], pitch: 17, mirror: x}]
  curtains_tied:
    - {use: curtain_rod}
    - {curtain: [-84, -6, 1, 10, 0, 224], pitch: 13, tied: .68, mirror: x}
    - {curtain: [-84, 84, 9, 13, 192, 225], pitch: 12, p: .4}
  curtain_panel: [{use: curtain_rod}, {curtain: [-84, 84, 3, 8, 0, 224], pitch: 42}]
  valance: [{box: [-70, 70, 0, 4, 33, 35]}, {curtain: [-70, 70, 3, 10, 0, 36], pitch: 12}]
  shower_rod: [{tube: [[-80, 6, 180], [80, 6, 180]], radius: 1.3, paint: 1}]
  shower_curtain_drawn: [{use: shower_rod}, {curtain: [-79, 70, 0, 12, 0, 178], pitch: 24}]
  shower_curtain_flat: [{use: shower_rod}, {curtain: [-79, 55, 3, 10, 0, 178], pitch: 40}]
  shower_curtain_half: [{use: shower_rod}, {curtain: [-79, 15, 0, 12, 0, 178], pitch: 18}]
  shower_curtain_open: [{use: shower_rod}, {curtain: [25, 79, 0, 12, 0, 178], pitch: 11}]

  # On walls. Colours: frame, content, mount.
  framed: [{box: [45, 50, 0, 4, 0, 100], mirror: x}, {box: [-45, 45, 0, 4, 0, 5], repeat: [z, 2, 95]}, {box: [-45, 45, 0, 2, 5, 95], paint: 1}]
  mounted:
    - {panel: [-30, 30, 0, 3, 0, 60], profile: [[0, 1, 1], [2.2, 1, 1], [2.3, .3, 0]]}
    - {box: [-28, 28, 0, 1, 2, 58], paint: 2}
    - {box: [-19, 19, 1, 1.3, 11, 49], paint: 1}
  moulded:
    - {panel: [-40, 40, 0, 4, 0, 80], profile: [[0, .7, .8], [1.5, 1, 1], [4, .6, .6], [6, .7, 1], [8, .3, 0]]}
    - {box: [-33, 33, 0, 1.3, 7, 73], paint: 1}
  canvas: [{box: [0, 60, 0, 3, 0, 60], paint: 1}]
  frameless: [{box: [-50, 50, 0, 1, 0, 100]}, {box: [-49.4, 49.4, 1, 1.5, .6, 99.4], paint: 1}]
  oval_frame: [{disc: [-30, 30, 0, 2.6, 0, 60], along: y}, {disc: [-26, 26, 2.6, 3, 4, 56], along: y, paint: 1}]
  photo_stand: [{use: [framed, mounted, moulded], fit: [-9, 9, 4, 5.5, 0, 22], turn: [x, 12]}, {box: [-2, 2, -3, 4, .1, 1]}]
  sheets: [{notes: [-60, 60, 0, .4, 0, 70], density: .75}]
  posters: [{notes: [-80, 80, 0, .4, 0, 100], size: 34, density: .85, paints: 3}]
  whiteboard:
    - {panel: [-100, 100, 0, 2.5, 0, 120], profile: [[0, 1, .9], [2.2, 1, 1], [2.3, .4, 0]]}
    - {box: [-98, 98, 0, 1.2, 2, 118], paint: 1}
    - {box: [-90, 90, 2, 7, 0, 1.8]}
    - {box: [30, 43, 2.5, 6.5, 1.8, 5], shade: .15, p: .7}
    - {rod: [-40, -28, 3, 5, 1.8, 3.8], along: x, repeat: [x, 3, 16], dye: bright}
  board: [{panel: [-60, 60, 0, 2.5, 0, 90], profile: [[0, 1, .9], [3, 1, 1], [3.1, .4, 0]]}, {box: [-58, 58, 0, 1.5, 2, 88], paint: 1}]
  projector_screen: [{rod: [-105, 105, 0, 9, 150, 159], along: x}, {box: [-100, 100, 4, 5, 2, 152], shade: .1},
                     {box: [-96, 96, 5, 5.3, 6, 140]}, {rod: [-101, 101, 3, 6, 0, 3], along: x, shade: .2}]
  leaning_picture: [{use: [framed, mounted, moulded, canvas], fit: [-32, 32, 0, 3, 0, 80], turn: [x, 10]}]
  duct: [{rod: [-150, 150, -18, 18, 0, 36], along: x}, {rod: [-150, -146, -19, 19, -1, 37], along: x, repeat: [x, 4, 98], shade: .7}]
  switch: [{box: [-4, 4, 0, .6, 0, 12]}, {box: [-1.4, 1.4, .6, 1, 3, 9], shade: .75}]
  socket: [{box: [-3.6, 3.6, 0, .6, 0, 11.5]}, {box: [-1.6, 1.6, .6, .8, 2, 5], repeat: [z, 2, 4.5], shade: .6}]
  vent: [{box: [-20, 20, 0, 1, 0, 26]}, {box: [-17, 17, 1, 1.3, 3, 4.3], repeat: [z, 8, 2.7], shade: .3}]
  air_conditioner:
    - {box: [-31, 31, 0, 18, 0, 40]}
    - {box: [-28, 28, 18, 18.4, 3, 4], repeat: [z, 9, 2.6], shade: .45}
    - {box: [-28, 10, 18, 18.4, 29, 37], shade: .3}
    - {box: [14, 28, 18, 18.4, 29, 37], shade: .7}
  radiator: [{tube: [[-42, 6, 0], [-42, 6, 58]], radius: [[2.3, 6], [2.3, 6]], repeat: [x, 15, 6]},
             {box: [-44, 44, 4, 8, 5, 10], repeat: [z, 2, 43], shade: .6}]
  convector: [{box: [-55, 55, 0, 16, 0, 60]}, {box: [-50, 50, 16, 16.3, 44, 45.3], repeat: [z, 5, 2.6], shade: .35},
              {box: [-50, 50, 16, 16.3, 2, 9], shade: .3}]
  fireplace:
    - {box: [42, 68, 0, 30, 0, 108], mirror: x}
    - {box: [-42, 42, 0, 30, 76, 108]}
    - {box: [-75, 75, 0, 38, 111, 117], paint: 1}
    - {box: [-71, 71, 0, 34, 104, 111], paint: 1, shade: .85}
    - {box: [56, 69, 0, 33, 0, 104], mirror: x, paint: 1, p: .6}
    - {box: [-42, 42, 0, 8, 0, 76], paint: 2}
    - {panel: [-42, 42, 26, 29, 0, 76], profile: [[0, 1, 1], [6, 1, 1], [6.1, 0, 0]], paint: 2}
    - {rod: [-25, 25, 10, 20, 5, 15], along: x, paint: 1, shade: .4, jitter: [y, 12], repeat: [z, 2, 8]}
  stairs:
    - {box: [-130, -104, 0, 85, 0, 19]}
    - {use: stair_step, at: [-104, 0, 19]}
    - {use: stair_step, at: [-78, 0, 38]}
    - {use: stair_step, at: [-52, 0, 57]}
    - {use: stair_step, at: [-26, 0, 76]}
    - {use: stair_step, at: [0, 0, 95]}
    - {use: stair_step, at: [26, 0, 114]}
    - {use: stair_step, at: [52, 0, 133]}
    - {tube: [[-120, 82, 95], [74, 82, 236]], radius: 3.5, paint: 1}
    - {turned: [-126, -116, 77, 87, 19, 108], paint: 1}
  stair_step: [{box: [0, 30, 0, 85, -8, 16]}, {box: [-3, 26, 0, 87, 16, 19], paint: 1},
               {box: [4, 7, 80, 83, 19, 91]}, {box: [17, 20, 80, 83, 19, 100]}]

  # Lights. Colours: base, shade.
  lamp_urn: [{vase: [-10, 10, -10, 10, 0, 34]}, {rod: [-1, 1, -1, 1, 30, 50]}]
  lamp_turned: [{cone: [-8, 8, -8, 8, 0, 4]}, {turned: [-4, 4, -4, 4, 3, 42]}]
  lamp_stem: [{rod: [-8, 8, -8, 8, 0, 2]}, {rod: [-1.2, 1.2, -1.2, 1.2, 2, 50]}]
  lamp_beads: [{ball: [-6, 6, -6, 6, 0, 12], repeat: [z, 3, 11]}, {rod: [-1, 1, -1, 1, 30, 50]}]
  shade_cone: [{cone: [-19, 19, -19, 19, 38, 62]}]
  shade_bell: [{bell: [-19, 19, -19, 19, 38, 64]}]
  shade_drum: [{drum: [-15, 15, -15, 15, 38, 62]}]
  lamp_table: [{use: [lamp_urn, lamp_turned, lamp_stem, lamp_beads]}, {use: [shade_cone, shade_bell, shade_drum], paint: 1}]
  lamp_floor: [{cone: [-14, 14, -14, 14, 0, 4]}, {tube: [[0, 0, 2], [0, 0, 155]], radius: 1.5},
               {use: [shade_cone, shade_bell, shade_drum], fit: [-22, 22, -22, 22, 132, 162], paint: 1}]
  lamp_torchiere: [{cone: [-13, 13, -13, 13, 0, 4]}, {tube: [[0, 0, 2], [0, 0, 170]], radius: 1.5}, {dome: [-17, 17, -17, 17, 167, 180], paint: 1}]
  lamp_desk: [{rod: [-8, 8, -8, 8, 0, 2.5]}, {tube: [[0, 0, 2], [0, -7, 28], [0, 12, 46]], radius: 1}, {bell: [-8, 8, 8, 24, 33, 47], turn: [x, 30]}]
  lamp_pendant: [{rod: [-6, 6, -6, 6, 67, 70]}, {tube: [[0, 0, 20], [0, 0, 68]], radius: .7},
                 {use: [shade_cone, shade_bell, shade_drum], fit: [-18, 18, -18, 18, 0, 22], paint: 1}]
  lamp_sconce: [{rod: [-5, 5, 0, 2, 0, 10], along: y}, {tube: [[0, 1, 5], [0, 11, 2], [0, 11, 14]], radius: 1},
                {cone: [-9, 9, 2, 20, 12, 27], paint: 1}]
  lamp_flush: [{rod: [-18, 18, -18, 18, 9, 12]}, {dome: [-17, 17, -17, 17, 0, 9], paint: 1}]
  chandelier:
    - {rod: [-6, 6, -6, 6, 72, 75]}
    - {tube: [[0, 0, 30], [0, 0, 73]], radius: .9}
    - {turned: [-5, 5, -5, 5, 0, 36]}
    - {tube: [[0, 0, 14], [12, 0, 2], [27, 0, 4], [27, 0, 18]], radius: 1, smooth: 1, spin: 6}
    - {cup: [21, 33, -6, 6, 18, 30], spin: 6, paint: 1}
  light_panel: [{box: [-60, 60, -30, 30, 1, 4]}, {box: [-57, 57, -27, 27, 0, 1], paint: 1}]
  light_strip: [{box: [-90, 90, -9, 9, 4, 10]}, {box: [-88, 88, -7, 7, 0, 4], paint: 1}]
  light_bar: [{box: [-35, 35, 0, 4, 0, 11]}, {ball: [-31, -21, 4, 14, 0, 10], repeat: [x, 4, 17.3], paint: 1}]
  ceiling_fan:
    - {lathe: [[0, 12], [12, 12], [13, 24], [2, 27], [2, 36], [8, 40], [0, 40]]}
    - {plate: [16, 62, -7, 7, 18, 19], spin: 5}
    - {dome: [-11, 11, -11, 11, 2, 12], paint: 1}
