# Room types. rooms_public.yaml adds to this table.
#   share             relative frequency among all rooms
#   size              minimum and maximum [width, depth] in metres
#   height            range of the ceiling's height in metres
#   l_shaped          probability of an L-shaped floor plan
#   floor, walls, ceiling   their palettes
#   dado              palette of the lower part of the walls, which a room has with `dado_probability`
#   neighbours        types from which a room behind an open door is sampled
#   steps             placement steps, run in order; a piece that does not fit is skipped
#
# A placement step, here or under `brings` in pieces.yaml:
#   put   a piece or group name, or a list of names to sample from
#   n     number of copies, or a range
#   p     probability that the step runs
#   must  if true and the piece does not fit, the whole room is generated again
#   of    names of pieces; the first one that the room has becomes the parent, and without one the step is skipped
#   gap   range of distances in metres
#   at    the placement rule:
#         in the room     opening, wall (at least `gap` from its ends), corner, centre (with a margin of `gap`),
#                         free (anywhere on the floor), ceiling
#         by the parent   beside (one per side, or several with `row`), front (turned to the parent with `facing`)
#                         and around, each at a distance of `gap`, which is negative for a seat under a table;
#                         over (on the parent's wall, and as wide as the parent with `wide`), opening (in that wall),
#                         opposite, ceiling, under (`gap` in front of the parent's centre)
#         on the parent   upon, middle, back (`gap` from the back edge)
#         part of parent  fit: fills `box`, given as fractions of the parent's size; the underside is raised by a
#                         random fraction of up to `shrink`
#                         attach: keeps its size, with the middle of its lower back edge at the fractions `anchor`
#         repeated        each position is used with the probability `density`
#                         along: fills the free spans of the parent's wall, or of a random wall
#                         grid: rows on the floor or ceiling, `margin` from the walls; `gap` is the distance within
#                         and between rows, and `paired` rows stand back to back
#                         fill: side by side on all shelves of the parent
rooms:
  bedroom:
    share: 25
    size: [[3, 3.3], [4.6, 5.6]]
    l_shaped: .25
    floor: floor
    neighbours: [corridor, corridor, bathroom, living_room]
    steps:
      - &door {put: any_door, at: opening, must: true}
      - {put: any_window, at: opening, n: [1, 2]}
      - {put: [bed, bed, bed, bed, single_bed, single_bed], at: wall, gap: [.2, .75], must: true}
      - {put: [dresser, dresser, tall_dresser], at: wall, p: .85}
      - {put: [closet_door, closet_door, door], at: opening, p: .5}
      - {put: [desk, desk, hutch_desk], at: wall, p: .35}
      - {put: [wardrobe, cupboard, tall_dresser, tall_dresser, tall_dresser, dresser, clothes_rail], at: corner, p: .6}
      - {put: [bookshelf, low_bookshelf, shelves, shelves, tv_stand, shoe_rack], at: wall, n: [1, 2], p: .6}
      - {put: [bunk_bed, crib, single_bed], at: corner, p: .12}
      - {put: [armchair, club_chair, chair, side_table], at: corner, p: .45}
      - {put: [floor_lamp, hamper, hamper, plant, small_bin], at: corner, n: [0, 2]}
      - {put: [long_mirror, coat, coat, hung_garment, wall_shelves], at: wall, n: [0, 2]}
      - {put: door_coat, at: attach, of: door, anchor: [.42, .7, .45], p: .25}
      - {put: [wall_art, wall_art, wall_ornament], at: wall, n: [2, 6]}
      - &clutter {put: floor_clutter, at: wall, n: [2, 8]}
      - {put: [clothes, clothes_pile, bag, plastic_bag, shoes, paper], at: free, n: [1, 4], p: .5}
      - {put: small_rug, at: free, p: .2}
      - &fittings {put: wall_fitting, at: wall, n: [1, 4]}
      - &light {put: ceiling_light, at: ceiling, p: .7}
      - &person {put: person, at: free, p: .12}

  living_room:
    share: 16.5
    size: [[3.5, 4.2], [5.8, 8]]
    l_shaped: .35
    floor: floor
    neighbours: [kitchen, dining_room, dining_room, corridor, office]
    steps:
      - *door
      - {put: [any_window, any_window, french_window, glazed_door], at: opening, n: [1, 2]}
      - {put: sofa, at: wall, gap: [.1, .7], must: true}
      - {put: any_door, at: opening, p: .4}
      - {put: any_window, at: opening, p: .5}
      - {put: pilaster, at: corner, p: .25}
      - {put: stairs, at: wall, p: .1}
      - {put: second_sofa, at: wall, p: .45}
      - {put: any_bookshelf, at: wall, n: [1, 2], p: .55}
      - {put: [armchair, club_chair], at: corner, n: [0, 2]}
      - {put: [sideboard, cupboard, shelves, shelves, console_table, home_extra], at: wall, n: [1, 3]}
      - {put: [small_table, small_table, dining_table, dining_table, game_table], at: centre, gap: [.4, .6], p: .55}
      - {put: desk, at: wall, p: .15}
      - {put: [floor_lamp, floor_lamp, plant], at: corner, n: [1, 2]}
      - {put: [ottoman, armchair, club_chair, club_chair, second_sofa, side_table], at: free, n: [1, 3], p: .75}
      - {put: [wall_art, wall_art, mirror, clock, wall_shelves, wall_lamp, wall_ornament], at: wall, n: [3, 7]}
      - {<<: *clutter, n: [0, 5]}
      - {put: [toy, bag, shoes, paper], at: free, n: [1, 3], p: .3}
      - *fittings
      - *light
      - {<<: *person, p: .2}

  kitchen:
    share: 16
    size: [[2.7, 3.3], [4.5, 5.6]]
    l_shaped: .15
    floor: tiles
    neighbours: [dining_room, living_room, corridor]
    steps:
      - *door
      - {put: sink_unit, at: wall, gap: [.62, .9], must: true}
      - {put: fridge, at: corner, must: true}
      - {put: stove, at: wall, gap: [.65, .9], must: true}
      - {put: backsplash, at: along, of: stove, p: .5}
      - {put: base_unit, at: along, of: sink_unit}
      - {put: base_unit, at: along, of: stove}
      - {put: base_unit, at: along, of: fridge, p: .5}
      - {put: wall_cabinet, at: along, of: sink_unit}
      - {put: wall_cabinet, at: along, of: stove}
      - {put: wall_cabinet, at: along, of: fridge, p: .4}
      - {put: window, at: opening, p: .4}
      - {put: [small_table, island, island, dining_table], at: centre, gap: [.45, .7], p: .8}
      - {put: [storage_shelves, cart, sideboard, chair, stool], at: wall, p: .4}
      - {put: bin, at: wall, p: .7}
      - {put: [grouped_picture, clock, notice, wall_shelves], at: wall, n: [1, 3]}
      - {put: [box, paper_bag, plastic_bag], at: wall, n: [0, 2]}
      - *fittings
      - {put: [ceiling_lamp, light_panel], at: ceiling, p: .7}
      - {<<: *person, p: .2}

  bathroom:
    share: 9
    size: [[1.8, 2.6], [2.9, 3.9]]
    l_shaped: .1
    walls: wall/tiled_wall
    dado: backsplash
    dado_probability: .35
    floor: tiles
    neighbours: [corridor, bedroom]
    steps:
      - {put: [door, door, doorway], at: opening, must: true}
      - {put: [bathtub, bathtub, bathtub, bathtub, bathtub, bathtub, bathtub, shower_stall], at: corner}
      - {put: [vanity, vanity, vanity, washbasin], at: wall, must: true}
      - {put: toilet, at: wall, must: true}
      - {put: small_window, at: opening, p: .45}
      - {put: towel, at: wall, n: [2, 4]}
      - {put: [washer, shelves, hamper], at: corner, p: .4}
      - {put: [grouped_picture, grouped_picture, wall_shelves], at: wall, n: [0, 2]}
      - {put: door_towel, at: attach, of: door, anchor: [.42, .7, .45], p: .4}
      - {put: [small_bin, basket, plastic_bag], at: wall, p: .5}
      - {<<: *fittings, n: [1, 2]}
      - {put: ceiling_lamp, at: ceiling, p: .5}

  dining_room:
    share: 8
    size: [[3.3, 3.8], [4.8, 6]]
    l_shaped: .25
    dado_probability: .25
    floor: floor
    neighbours: [kitchen, living_room, corridor]
    steps:
      - *door
      - {put: [any_window, any_window, french_window, glazed_door], at: opening, n: [1, 3]}
      - {put: [dining_table, dining_table, dining_table, small_table], at: centre, gap: [.65, .85], must: true}
      - {put: any_door, at: opening, p: .5}
      - {put: [sideboard, sideboard, console_table], at: wall, p: .85}
      - {put: [china_cabinet, china_cabinet, china_cabinet, shelves, any_bookshelf, piano], at: wall, n: [0, 2]}
      - {put: [plant, floor_lamp, chair, side_table], at: corner, n: [1, 3]}
      - {put: [wall_art, mirror, clock, wall_lamp], at: wall, n: [2, 5]}
      - {<<: *clutter, n: [0, 2]}
      - *fittings
      - *person
