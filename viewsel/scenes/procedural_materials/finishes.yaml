# A finish is a list of options, of which one is sampled. Each palette in ../builtin/pieces.yaml uses the finish
# of the same name by default.
#   image     a repeating pattern (patterns.py, textiles.py), or a picture that fills a face (pictures.py, printed.py)
#   share     relative frequency of the option; default: 1
#   tile      range of the size of one repeat, in metres
#   folds     shading that is multiplied into a textile: creases, pleats or quilting
#   gloss     range of Material.gloss
#   glow      range of Material.glow; from 0.5, the object is a lamp that lights the room
#   metallic  Material.metallic; with a gloss of 1, the option is a mirror
#   own       true if the image keeps its colours and is not tinted with the palette colour
#   colours   hex colours that replace the palette's
colour_lists:
  - &wood_colours "3a2418 2c1c15 4e2c1c 5d3421 6b3a22 7a4526 8a5530 9a6535 94693c a57d4e b39468 bfa57e 5a2a1e 6f5239"
  - &board_colours "9c6b3c a87a44 b08a58 8d5a30 7a4628 5c3522 8f6440 b59a70 47291c"
  - &carpet_colours "b3a48c a3937c c2b7a3 8d8579 77736e 9a8468 5d6068 6b7280 7d6a58"
  - &upholstery_colours "3a332f 2a2a2e 5a4a3c 7a6a55 9c8e78 c2b8a3 d8d2c4 55585e 2f3848 5c2a28 56563f 7c7c7a"
  - &leather_colours "1c1b1c 24201f 33221b 4a2c1f 6b3f26 4a1f1e c9bfa9"
  - &pale_colours "f2f0ea e9e6dc f0eadb e2e4e6"
finishes:
  # Building
  wall: [&paint {image: plaster, share: 20, tile: [.8, 1.6], gloss: [0, .2]}, {image: wallpaper, share: 1.2, tile: [.6, 1]},
         {image: blocks, share: .5, tile: [1.6, 1.6], gloss: [.1, .3]},
         {image: bricks, share: .3, tile: [.85, 1], colours: "8a5240 9c6a50 e8e4da"}]
  tiled_wall: [{<<: *paint, share: 8}, {image: tiles, share: 6, tile: [.42, 1.2], gloss: [.5, .9]},
               {image: blocks, share: 2, tile: [.6, .9], gloss: [.5, .9]}, {image: marble, tile: [1, 2], gloss: [.5, .9]}]
  backsplash: [{image: tiles, share: 3, tile: [.4, .6], gloss: [.4, .9]}, {image: blocks, share: 2, tile: [.6, .7], gloss: [.5, .9]},
               {image: mosaic, tile: [.4, .8], gloss: [.4, .9]}]
  ceiling: [*paint]
  office_ceiling: [{image: ceiling_panels, tile: [2.4, 2.4]}]
  floor: [{image: planks, share: 5, tile: [1.8, 2.6], gloss: [.3, .85], colours: *board_colours},
          {image: parquet, share: .7, tile: [1.2, 2.2], gloss: [.3, .8], colours: *board_colours},
          {image: carpet, share: 4, tile: [.8, 1.6], colours: *carpet_colours}]
  office_floor: [{image: carpet_tiles, share: 3, tile: [1, 1.2], colours: *carpet_colours},
                 {image: vinyl, share: 2, tile: [1.2, 1.3], gloss: [.4, .85], colours: "d5d0c4 c2bba9 b4b4b0 ddd9d0 a89c88"}]
  tiles: [{image: tiles, share: 6, tile: [.8, 1.9], gloss: [.3, .8]}, {image: chequers, share: .5, tile: [.8, 1.4], gloss: [.3, .7]},
          {image: marble, tile: [1, 2], gloss: [.5, .9]}, {image: vinyl, share: 1.5, tile: [1.2, 1.3], gloss: [.4, .8]},
          {image: mosaic, share: .7, tile: [.5, .9], gloss: [.3, .7]}]
  concrete: [{image: concrete, tile: [2, 4], gloss: [0, .6]}]
  masonry: [{image: bricks, share: 2, tile: [.8, 1]}, {image: marble, tile: [.6, 1], gloss: [.3, .8]}]
  trim: [&enamel {image: plaster, tile: [.4, .8], gloss: [.3, .7]}]
  door: [&timber {image: wood, tile: [.6, 1.2], gloss: [.3, .8], colours: *wood_colours},
         &pale_enamel {<<: *enamel, share: 2, colours: *pale_colours}]
  sky: [{image: outdoors, own: true, glow: [.9, 1]}]
  light: [{image: plaster, tile: [1, 2], glow: [1, 1]}]  # a bulb, tube or diffuser that is on
  blinds: [{<<: *enamel, share: 5}, {<<: *timber, share: .7}]  # for modelled slats
  slats: [{image: slats, tile: [.25, .42], gloss: [.1, .4]}]  # slats drawn on a flat panel

  # Hard surfaces
  wood: [{image: wood, tile: [.6, 1.2], gloss: [.25, .8]}, *timber]
  units: [{<<: *timber, share: 3}, *pale_enamel, {<<: *enamel, share: .4}]
  laminate: [{<<: *timber, colours: "b39468 bfa57e a57d4e 94693c 7a4526 4e2c1c"}, *enamel]
  paint: [*enamel]
  worktop: [{image: granite, share: 3, tile: [.4, .9], gloss: [.5, .95]}, {image: marble, share: 1.5, tile: [.7, 1.4], gloss: [.5, .95]},
            {<<: *enamel, share: 2}, {<<: *timber, share: .6}]
  metal: [&metal {image: brushed, tile: [.6, 1.2], gloss: [.5, .85], metallic: true}]
  steel: [&steel {<<: *metal, colours: "b9b9b6 a5a6a6 c8c8c6"}]
  chrome: [{<<: *metal, gloss: [.88, .88], colours: "d8dadc"}]
  silver: [{image: plaster, tile: [1, 1], gloss: [1, 1], metallic: true}]
  appliance: [*steel, {<<: *enamel, share: 2, gloss: [.5, .9]}]
  porcelain: [&glaze {image: plaster, tile: [2, 3], gloss: [.8, .95]}]
  glass: [{<<: *glaze, gloss: [.95, 1]}]  # opaque: a dark pane or a bottle
  plastic: [&plastic {image: plaster, share: 3, tile: [.2, .5], gloss: [.3, .85]}]
  bright: [*plastic, {<<: *plastic, share: 2, colours: "e8e6e0 f0eee8 202124 5a5c60 b9b2a2 6a4a34"},
           {image: damask, share: .5, tile: [.2, .4], gloss: [.3, .85]}]
  dark: [{image: plaster, tile: [.5, 1], gloss: [.3, .85]}]
  rubber: [{image: leather, tile: [.2, .4], gloss: [0, .2]}]
  wicker: [{image: wicker, tile: [.15, .3], gloss: [.1, .3]}]
  cork: [{image: granite, tile: [.15, .3]}]
  leaf: [{image: foliage, tile: [.3, .6], gloss: [.2, .5]}]

  # Textiles and people
  fabric: [&cloth {image: weave, folds: creases, share: 7, tile: [.5, 1.1]},
           &stripes {image: stripes, folds: creases, own: true, tile: [.5, 1]},
           &plaid {image: plaid, folds: creases, own: true, share: .7, tile: [.5, 1]},
           &motif {image: motif, folds: creases, own: true, share: .7, tile: [.5, 1]},
           &floral {image: floral, folds: creases, own: true, tile: [.5, 1.1]},
           &damask {image: damask, folds: creases, tile: [.5, 1]}]
  upholstery: [{image: weave, share: 3, tile: [.4, .9]}, {<<: *cloth, share: 4, tile: [1, 1.8], colours: *upholstery_colours},
               {image: carpet, share: 2, tile: [.4, .8], colours: *upholstery_colours}, {<<: *stripes, share: .5}, {<<: *floral, share: .5}, *damask,
               &leather {image: leather, folds: creases, share: 3, tile: [.7, 1.3], gloss: [.35, .65], colours: *leather_colours}]
  leather: [*leather]
  linen: [*cloth, {<<: *stripes, share: .5}, {<<: *floral, share: .5}, {<<: *damask, share: .5}]
  bedding: [{<<: *cloth, share: 4, tile: [.8, 1.5]}, {image: weave, folds: quilting, share: 2, tile: [.7, 1.1]}, *stripes, *plaid, *motif,
            {<<: *floral, share: 2}, *damask, {image: patchwork, folds: creases, own: true, tile: [.8, 1.3]}]
  mattress: [{image: weave, folds: quilting, tile: [.4, .7]}]
  cushion: [{<<: *cloth, share: 5}, *stripes, *plaid, *motif, *floral, *damask]
  curtain: [&drape {image: weave, folds: pleats, share: 7, tile: [.8, 1.5]}, {image: damask, folds: pleats, tile: [.7, 1.2]},
            &striped_drape {image: stripes, folds: pleats, own: true, share: .6, tile: [.7, 1.3]},
            &floral_drape {image: floral, folds: pleats, own: true, share: .7, tile: [.7, 1.3]}]
  shower_curtain: [{<<: *drape, share: 3, tile: [1.5, 2.4], gloss: [0, .4]}, *striped_drape, *floral_drape,
                   {image: motif, folds: pleats, own: true, tile: [.9, 1.6], gloss: [0, .4]}]
  towelling: [{image: carpet, folds: creases, share: 3, tile: [.6, 1]}, {image: carpet, share: 2, tile: [.3, .5]},
              {<<: *stripes, share: .7}]
  clothes: [{<<: *cloth, share: 5, tile: [.35, .7]}, {<<: *cloth, share: 4, tile: [.35, .7], colours: "1d1d20 26282e 2a3247 55565a e6e4de 8b8b8d"},
            *stripes, *plaid, {<<: *floral, share: .4}]
  denim: [{<<: *cloth, tile: [.4, .7], colours: "2c3850 3d4f6e 5b7090 20242e"}]
  rug: [{image: rug, own: true, share: 5}, {image: carpet, share: 3, tile: [.9, 2]}, {<<: *stripes, share: .7, tile: [1, 2]},
        {image: damask, tile: [1, 2]}]
  shade: [{image: weave, share: 1.3, tile: [.2, .4], glow: [.6, .95]}, {image: weave, tile: [.2, .4]}]
  skin: [{image: plaster, tile: [.3, .5], gloss: [.15, .3]}]
  hair: [{image: streaks, tile: [.2, .3], gloss: [.2, .4]}]
  face: [{image: face, gloss: [.15, .3]}]  # the front of a head

  # Pictures and print
  art: [&photo {image: photo, own: true, share: 2, gloss: [.1, .95]}, {<<: *photo, image: collage},
        {<<: *photo, image: landscape, share: 1}, {<<: *photo, image: abstract}, &poster {<<: *photo, image: poster, share: 1}]
  photo: [*photo, {<<: *photo, image: collage, share: .6}]
  poster: [{<<: *poster, share: 3}, {<<: *photo, image: abstract, share: 1}]
  screen: [{image: plaster, share: 6, tile: [1, 2], gloss: [.6, 1], colours: "101114 17181b 0c0c0e 2c2f2e"},
           &display {image: photo, own: true, gloss: [.6, .9], glow: [.25, .49]}, {<<: *display, image: desktop, share: .7}]
  paper: [{image: plaster, tile: [.3, .6]}]
  page: [{image: page, share: 5}, &cover {image: cover, own: true, gloss: [.1, .7]}]
  page_edges: [{image: page_edges}]  # the side of a pile of paper
  cover: [*cover]  # of a book or magazine
  spine: [{image: spine, own: true, gloss: [0, .5]}, {image: plain_spine, share: 2, gloss: [0, .5]}]
  book_row: [{image: book_row, own: true, gloss: [0, .4]}]  # about 14 upright spines
  packet: [{<<: *cover, share: 3}, {image: label, share: 3, gloss: [.2, .8]}, {<<: *plastic, share: 1.5}]
  goods: [{image: goods, own: true, gloss: [.1, .6]}]  # a row of about 6 packets
  card: [{image: concrete, tile: [.5, 1]}, &cardboard {image: cardboard, share: 2}]
  cardboard: [*cardboard]
  whiteboard: [{image: scribbles, share: 2, gloss: [.6, .95]}, {<<: *glaze, gloss: [.6, .95]}]
  blackboard: [{image: chalk, own: true, gloss: [0, .2]}]
  noticeboard: [{image: noticeboard, own: true}]
  fridge_door: [*steel, {<<: *enamel, gloss: [.5, .9]}, {image: magnets, own: true, share: 1.5, gloss: [.4, .8]}]
  keyboard: [{image: keyboard, gloss: [.2, .4]}]
  controls: [{image: controls, gloss: [.4, .8]}]  # buttons and a display
  dial: [{image: dial, gloss: [.4, .8]}]

# Default materials: an instance without a material samples one `palette` or `palette/finish` from these lists.
stand_ins:
  floor: [floor, floor, floor, tiles]
  wall: [wall]
  ceiling: [trim/ceiling]
  other: [wood, wood, wood, units, units, fabric, fabric/upholstery, linen, bright, appliance, metal, worktop]
