# Pieces of furniture and other objects. The other pieces_*.yaml files add to these tables.
#   like       a piece from which the fields that are not given are copied
#   class      NYU40 class, by the convention of NYUDv2's labels; default: the piece's name
#   shapes     names in shapes*.yaml, of which one is sampled; default: the piece's name
#   size       minimum and maximum [width, depth, height] in metres; default: the size of the shape times `scale`
#   scale      range of a factor of the shape's size, if there is no `size`
#   width      range of the width in metres, if there is no `size`
#   colours    one palette per `paint` index of the shape; `palette/finish` overrides the palette's default
#              finish (see ../procedural_materials/finishes.yaml)
#   lift       range of the underside's height in metres, for a wall-mounted piece
#   overhead   true for a ceiling-mounted piece
#   underlay   true for a rug, on which furniture may stand
#   passage    true for an opening that leads to a neighbouring room
#   clear      depth in metres of the clearance in front of the piece
#   matching   true if all copies in a room use the same model, size and colours
#   styled     true if it uses the same variant of its shape as the room's other styled pieces
#   askew      maximum random rotation in degrees
#   holds      type of support surface for other objects: `top`, `soft` (an uneven top) or `shelves`
#   catalogue  names of catalogue models that may replace the shape if their size is similar
#   stretch    true if catalogue models are scaled to the sampled size, and if it may be cut to fit a shelf
#   brings     placement steps for child pieces, as in rooms.yaml
# A name in `groups` stands for its list of pieces in a placement step.

# Each room samples one colour per shared palette, which a piece uses with this probability.
shared_palettes: {wood: .6, units: 1, worktop: 1, trim: 1, metal: .95, appliance: .8, porcelain: 1, wall: 1, backsplash: 1,
                  door: .9, skin: 1, upholstery: .6, laminate: .8}
palettes:
  wall: "f2efe6 e9e2d0 dfe6ea e6dccb d9e0d2 f4f4f2 e8d5c4 cfd6df efe3b8 f0eee9 d8c7a8 c9b596 c8c6c0 e4dfd6 dcc98e b5c2c4 c99f72 eeeae0"
  floor: "a9784a 8a5a36 c8a574 6d4a30 b9ae9c 8f8c88 d2bf9b 9a5c2e 4a2e1e b7a58c"
  office_floor: "76808c 8f8c88 5c5e63 b9b4a8 6b6258 cfcbc0 4c5566"
  concrete: "9a9894 b5b2aa 7d7c7a"
  tiles: "d9d6cf b7b2a8 8d9296 c9b79c e6e6e2 a8866a d8c9ae"
  backsplash: "ecebe6 d9d2c3 c9b79c a8866a 8d9296 e6e6e2"
  trim: "f6f5f0 efeadc ffffff"
  door: "f6f5f0 efeadc f2f0ea e8e4dc f6f5f0 a87a4c 7b5230 c9a36f 5a3a22"
  wood: "5a3a22 7b5230 a87a4c c9a36f 3b2a1f e8e4dc 222022 8f4a2c 2b1a14 4a2016 6a2f1c b07a3e 33211a"
  laminate: "c9a36f d8bd8a e8e4dc b8b4aa 8f4a2c a87a4c 5a2a22 d9cdb4 2c2c2e"
  units: "f1eee6 e3dccb 9c6b3e 6a4528 c9a36f f4f2ee b57a3c 3a2218 7d3a1e d6b47c e8e6e0 8b8a84"
  worktop: "2e2e30 8c8780 d9d2c3 b09a7a 5d5a57 ebe8e2 1e1d1e 7a6250 c8bca6"
  metal: "b8bcc0 8d9094 2b2b2d b3965a b8bcc0"
  steel: "b8bcc0 a2a5a8 cfd2d4"
  paint: "d9d5c8 a9aaa8 2a2b2d 6d7073 c8bfa8 e9e9e6"
  appliance: "f0f0ee b3b6b9 e9e4d4 1e1f21 f4f4f2 a2a4a6"
  plastic: "f0f0ee 1c1d1f 2a2c30 a9acb0 d8d3c4 1c1d1f"
  porcelain: "f8f8f6 f3efe4"
  glass: "9fb0b0 c5d0d0 6d7a7c"
  fabric: "6b7a8f 8c3b35 4f6b52 c7b79a 3a3f4a 9a8f86 2f4a6b b8864a 7a5c78 d8d2c6 5b4636 232326 6a2026"
  upholstery: "c7b79a 9a8f86 5b4636 3a2a22 232326 d8d2c6 7a6a50 6a2026 4a5568 5c6244 a88c62 77777a e4dfd2 2a3350"
  bedding: "f5f3ee e8e6e0 d8ccb4 8fa3bf 2f3f63 6a2026 9a8f86 5b4636 d9a8b4 7a5c78 b8a070 55585e a9bfb0 eeeae2"
  curtain: "f5f3ee efe6d6 d8ccb4 b8a070 6a2026 5b4636 8fa3bf 2f3f63 a9bfb0 e8e6e0 8c6a48 77777a f0ece0"
  clothes: "1c1d22 26304a f0eee8 8a8c90 8c2b2b 3d5a8c 4a3a6a 3f5a40 c7b79a d98ca0 2a2a2c 5b4636 a9c0dc d8b040"
  denim: "2f4060 1e2638 1c1d20 55688a a8987a 4a4a4e"
  towelling: "26282e 4a4f58 f5f3ee f0ece0 d8ccb4 8fa3bf 3a3f4a b86a4a 7a9a88 5b4636 c76a8a 2f4a6b f5f3ee"
  linen: "f5f3ee e8e6f0 dde7ee efe6d6 f0dfe0 f4f2ec"
  blinds: "f5f3ee f0eee8 e6dfcc dcdcda f5f3ee c9b08a"
  bright: "c0392b 2e6fb0 e0b030 3c8d56 e67e22 7d4ea0 f2f2ee 26282b 48a9a6 d98ca0 f2f2ee 8a6a48 c8c8c4"
  spine: "f4f2ea f4f2ea e2dccb 26262a 26262a 9a2e28 c23a2e 2a3f6e 4a78b0 3c6a48 d8b448 7a5638 a8a8a8 d87a38 c8b89a 5a2a3a"
  cardboard: "b58b57 c9a877 e9e6df 9c7446 b89468"
  wicker: "b58b57 8a6238 d8c49a 4a3020 f0eee8"
  cork: "b08850 a07848 c09a68"
  paper: "fafaf6 f3f0e4 ffffff f8f8fa f7f2d4 fafaf6"
  blackboard: "24352c 222426 2f4a3a"
  dark: "17181a 222428 101418"
  sky: "cfe4f5 e8f2fa b9d5ea"
  silver: "e4eaec"
  leaf: "3f6b35 56833f 2f5a3a"
  skin: "f0c8a8 d9a37c a8714a 6b4630 e6b896 c8906a"
  hair: "18140f 2e1e14 4a3020 a8844a 18140f 8a8680"

groups:
  any_door: [door, doorway, doorway, open_archway]
  any_window: [window, window, window, wide_window]
  wall_art: [picture, picture, picture, small_picture, small_picture, poster]
  wall_fitting: [switch, switch, socket, socket, vent, thermostat]
  ceiling_light: [ceiling_lamp, ceiling_lamp, ceiling_fan]

pieces:
  # Doors. NYUDv2 usually labels the frame of an open door as wall.
  door: {shapes: [door_closed], size: [[.82, .16, 2.04], [1, .16, 2.14]], colours: [trim, door, metal], clear: .7, styled: true}
  office_door: {like: door, shapes: [door_office], size: [[.95, .16, 2.1], [1.08, .16, 2.25]], colours: [paint, laminate, steel],
                matching: true, brings: [{put: door_notice, at: attach, anchor: [.7, .63, .62], p: .3}]}
  glazed_door: {like: door, shapes: [door_glazed], colours: [trim, door, metal, sky]}
  closet_door: {class: door, shapes: [door_closet], size: [[1.2, .16, 2.04], [1.8, .16, 2.12]], colours: [trim, door, metal], clear: .5}
  doorway: {class: wall, shapes: [door_frame], size: [[.84, .16, 2.04], [1, .16, 2.14]], colours: [trim], clear: .85, passage: true,
            brings: [{put: open_door, at: fit, box: [0, .17, 1, 5.8, .004, .96], p: .65},
                     {put: ajar_door, at: fit, box: [.55, .95, 1, 5.4, .004, .96], p: .12}]}
  open_door: {class: door, shapes: [door_open], colours: [trim, door, metal], styled: true}
  ajar_door: {like: open_door, shapes: [door_ajar]}
  open_archway: {class: wall, shapes: [archway], size: [[.9, .125, 2.05], [1.9, .125, 2.3]], colours: [wall], clear: .7, passage: true}

  # Windows
  window:
    shapes: [window_casement, window_sash, window_sash, window_grid]
    size: [[.8, .16, 1.15], [1.4, .16, 1.5]]
    lift: [.7, .92]
    colours: [trim, sky]
    clear: .35
    matching: true
    brings: [&blinds {put: blinds, at: fit, box: [.03, .97, .876, .955, .04, .98], shrink: .4, p: .42},
             {put: curtain, at: fit, box: [-0.2, 1.2, .956, 1.75, -0.9, 1.08], p: .27},
             {put: curtain, at: fit, box: [-0.1, 1.1, .956, 1.6, -0.1, 1.06], p: .12},
             &valance {put: valance, at: fit, box: [-0.05, 1.05, .956, 1.7, .82, 1.06], p: .1},
             {put: air_conditioner, at: attach, anchor: [.5, .64, .036], p: .1},
             {put: radiator, at: over, p: .25}]
  wide_window: {like: window, shapes: [window_double, window_triple], size: [[1.6, .16, 1.2], [2.5, .16, 1.6]], lift: [.6, .85],
                brings: [{<<: *blinds, put: wide_blinds}, {put: curtain, at: fit, box: [-0.1, 1.1, .956, 1.75, -0.9, 1.07], p: .33},
                         *valance, {put: radiator, at: over, p: .25}]}
  french_window: {like: window, shapes: [window_french], size: [[1.4, .16, 2], [1.9, .16, 2.1]], lift: [.1, .1], clear: .6,
                  brings: [{put: wide_blinds, at: fit, box: [0, 1, 1.001, 1.3, 0, 1.03], p: .3},
                           {put: curtain, at: fit, box: [-0.12, 1.12, .956, 1.75, -0.1, 1.06], p: .5}]}
  small_window: {like: window, size: [[.6, .16, .8], [1.2, .16, 1.1]], lift: [1.08, 1.2], brings: [*blinds, {<<: *valance, p: .2}]}
  office_window: {like: wide_window, colours: [paint, sky], brings: [{<<: *blinds, put: wide_blinds, p: .55}, {put: radiator, at: over, p: .4}]}
  blinds: {shapes: [blinds_venetian, blinds_venetian, blinds_closed, blinds_closed, blinds_roller], colours: [blinds, blinds/slats], matching: true}
  wide_blinds: {like: blinds, shapes: [blinds_double, blinds_double, blinds_vertical]}
  curtain: {shapes: [curtains_open, curtains_half, curtains_drawn, curtains_drawn, curtains_tied, curtain_panel], colours: [curtain, metal], matching: true}
  valance: {class: curtain, colours: [curtain], matching: true}
  air_conditioner: {class: otherstructure, scale: [.75, .95], colours: [trim/paint]}
  radiator: {class: otherfurniture, shapes: [radiator, convector], size: [[.6, .11, .45], [1.2, .135, .52]], lift: [.1, .11], colours: [trim]}

  # Parts of the building
  pilaster: {class: wall, shapes: [block], size: [[.25, .15, 9], [.7, .4, 9]], colours: [wall]}
  column: {class: otherstructure, shapes: [round_block, block], size: [[.4, .4, 9], [.65, .65, 9]], colours: [trim], matching: true}
  pipe: {class: otherprop, size: [[.06, .06, 9], [.12, .12, 9]], colours: [paint]}
  beam: {class: otherstructure, shapes: [block], size: [[3, .25, .25], [4, .4, .4]], overhead: true, colours: [paint], matching: true}
  duct: {class: otherstructure, width: [2.5, 3.5], scale: [.6, 1.2], overhead: true, colours: [paint], matching: true}
  stairs: {class: otherstructure, scale: [.9, .96], colours: [trim, wood]}
  fireplace: {class: otherstructure, size: [[1.25, .3, 1.1], [1.7, .42, 1.35]], colours: [tiles/masonry, door, dark], clear: .7, holds: top,
              catalogue: [fireplace], brings: [{put: [picture, mirror, wall_television], at: over, p: .8}, {put: ornament, at: upon, n: [2, 5]}]}
  switch: {class: otherstructure, lift: [1.1, 1.25], colours: [trim]}
  socket: {class: otherprop, lift: [.25, .4], colours: [trim]}
  thermostat: {class: otherprop, shapes: [clock_radio], size: [[.1, .03, .08], [.16, .05, .2]], lift: [1.35, 1.5], colours: [trim, paint]}
  vent: {class: otherstructure, lift: [1.95, 2.1], colours: [trim]}
  extinguisher: {class: otherprop, lift: [.7, 1], colours: [bright/paint, paper/cover]}

  # Lights. NYUDv2 labels most ceiling fittings as other structure.
  table_lamp: {class: lamp, shapes: [lamp_table], scale: [.85, 1.3], colours: [wood/plastic, linen/shade], matching: true, catalogue: [lamp, little lamp]}
  desk_lamp: {class: lamp, shapes: [lamp_desk], colours: [plastic], askew: 40, catalogue: [desk lamp]}
  floor_lamp: {class: lamp, shapes: [lamp_floor, lamp_torchiere], scale: [.92, 1.05], colours: [metal, linen/shade], catalogue: [lamp]}
  wall_lamp: {class: lamp, shapes: [lamp_sconce], lift: [1.55, 1.75], colours: [metal, linen/shade], matching: true, catalogue: [wall light, wall spotlight]}
  pendant_lamp: {class: lamp, shapes: [lamp_pendant], colours: [metal, linen/shade], overhead: true, catalogue: [hanging light, lamp]}
  chandelier: {class: otherstructure, colours: [metal, linen/light], overhead: true}
  ceiling_lamp: {class: otherstructure, shapes: [lamp_flush], colours: [metal, linen/shade], overhead: true, matching: true, catalogue: [ceiling lamp]}
  ceiling_fan: {class: otherprop, colours: [wood, linen/shade], overhead: true}
  light_panel: {class: otherstructure, shapes: [light_panel, light_panel, light_strip], colours: [trim, paper/light], overhead: true, matching: true}
  light_bar: {class: otherstructure, lift: [2.08, 2.12], colours: [metal, paper/light]}

  # On walls
  picture: {shapes: [framed, mounted, moulded, canvas], size: [[.4, .025, .42], [1.25, .04, 1]], lift: [1.1, 1.4], colours: [wood, bright/art, paper]}
  small_picture: {class: picture, shapes: [framed, mounted, mounted, moulded], size: [[.2, .02, .24], [.45, .03, .5]], lift: [1.2, 1.65],
                  colours: [wood, bright/photo, paper], brings: [{put: grouped_picture, at: beside, row: true, n: [0, 3], gap: [.05, .2]}]}
  grouped_picture: {like: small_picture, brings: []}
  leaning_picture: {class: picture, scale: [.7, 1.3], colours: [wood, bright/art, paper]}
  poster: {class: picture, shapes: [canvas], size: [[.35, .004, .45], [.8, .004, .95]], lift: [1.05, 1.45], colours: [paper, bright/poster]}
  posters: {class: picture, scale: [.7, 1.1], lift: [1.05, 1.35], colours: [paper/poster, paper/photo, paper/cover]}
  mirror: {shapes: [framed, moulded, moulded, oval_frame], size: [[.55, .03, .65], [1.25, .05, 1.05]], lift: [1, 1.25], colours: [wood, silver]}
  long_mirror: {class: mirror, shapes: [framed, moulded], size: [[.4, .03, 1.3], [.8, .04, 1.7]], lift: [.15, .35], colours: [wood, silver], clear: .4}
  whiteboard: {size: [[1.1, .07, .9], [3.4, .08, 1.55]], lift: [.7, .95], colours: [steel, paper/whiteboard], clear: .4}
  blackboard: {class: otherstructure, shapes: [board], size: [[1.6, .03, 1], [3.2, .04, 1.25]], lift: [.8, .95], colours: [laminate, blackboard], clear: .4}
  noticeboard: {class: otherprop, shapes: [board], size: [[.7, .02, .55], [1.4, .025, 1]], lift: [1.1, 1.3], colours: [laminate, cork],
                brings: [{put: notices, at: fit, box: [.05, .95, .62, .8, .06, .94]}]}
  class_board: {class: otherstructure, shapes: [board], size: [[1.2, .02, .9], [2.4, .025, 1.3]], lift: [.95, 1.15], colours: [bright, bright/noticeboard]}
  projector_screen: {class: otherstructure, scale: [.75, 1], lift: [.8, .9], colours: [paper], clear: .4}
  notice: {class: paper, shapes: [block], size: [[.21, .002, .28], [.3, .003, .42]], lift: [1.15, 1.6], colours: [paper/page]}
  door_notice: {like: notice}
  notices: {class: paper, shapes: [sheets], scale: [.8, 1.1], lift: [1.1, 1.4], colours: [paper/page, paper/page]}
  clock: {class: otherprop, shapes: [oval_frame], size: [[.3, .04, .3], [.3, .05, .3]], lift: [1.75, 2], colours: [plastic, paper/dial], catalogue: [clock]}
  wall_ornament: {class: otherprop, scale: [.6, 1.2], lift: [1.35, 1.65], colours: [metal], catalogue: [dart game, cuckoo clock]}
  wall_television: {class: television, shapes: [screen_mounted], scale: [.8, 1.25], lift: [1.15, 1.5], colours: [dark, dark/screen]}
  coat: {class: clothes, shapes: [coat_hooked, coats], lift: [.75, .95], colours: [clothes, clothes, clothes]}
  door_coat: {class: clothes, shapes: [coat_hooked], scale: [.75, .85], colours: [clothes]}
  door_towel: {class: towel, shapes: [towel_hooked], scale: [.85, 1], colours: [towelling]}

  # On floors
  rug: {class: floor_mat, shapes: [block, block, block, block, round_block], size: [[1.6, 1.2, .005], [3.2, 2.4, .005]], colours: [upholstery/rug], underlay: true}
  small_rug: {like: rug, shapes: [block], size: [[.9, .6, .005], [1.8, 1, .005]], askew: 4}
  mat: {class: floor_mat, shapes: [block, rounded_block], size: [[.6, .42, .01], [.95, .6, .02]], colours: [towelling], askew: 5, catalogue: [bathmat, doormat]}
