# Workplaces, schools and shops. rooms.yaml documents the format.
rooms:
  office:
    share: 10
    size: [[2.8, 3.3], [5, 6.4]]
    l_shaped: .2
    floor: office_floor
    ceiling: trim/office_ceiling
    neighbours: [corridor, corridor, office]
    steps:
      - &door {put: [office_door, office_door, doorway], at: opening, must: true}
      - {put: [office_window, window], at: opening, n: [0, 2]}
      - {put: [office_desk, office_desk, desk, hutch_desk, corner_desk], at: wall, must: true}
      - {put: whiteboard, at: wall, p: .45}
      - {put: pilaster, at: wall, p: .25}
      - {put: office_desk, at: wall, n: [0, 2]}
      - {put: [any_bookshelf, bookshelf], at: wall, n: [1, 2], p: .8}
      - {put: [file_cabinet, file_cabinet, credenza, credenza, office_cupboard, shelves, storage_shelves, copier], at: wall, n: [1, 4]}
      - {put: [small_table, office_desk, office_desk], at: centre, gap: [.45, .65], p: .7}
      - {put: [visitor_chair, visitor_chair, armchair, second_sofa], at: wall, n: [0, 2]}
      - {put: [box, box, box_stack, bag, paper_bag, plant, bin, bin, fan], at: wall, n: [2, 5]}
      - {put: [wall_art, notice, notices, noticeboard, clock, coat, wall_shelves], at: wall, n: [2, 6]}
      - &fittings {put: wall_fitting, at: wall, n: [1, 4]}
      - &lights {put: light_panel, at: grid, gap: [1.2, 1.6], margin: .6}
      - {put: person, at: free, p: .25}

  meeting_room:
    share: 2.5
    size: [[3.8, 5], [5.6, 8]]
    height: [2.6, 3.1]
    l_shaped: .05
    floor: office_floor
    ceiling: trim/office_ceiling
    neighbours: [corridor, office]
    steps:
      - *door
      - {put: meeting_table, at: centre, gap: [.8, 1], must: true}
      - {put: whiteboard, at: wall, n: [1, 2]}
      - {put: office_window, at: opening, n: [0, 3]}
      - {put: [projector_screen, wall_television, wall_television], at: wall, p: .7}
      - {put: [credenza, visitor_chair, visitor_chair, cart, water_cooler, plant, bin], at: wall, n: [1, 5]}
      - {put: [picture, picture, clock, notice], at: wall, n: [0, 3]}
      - *fittings
      - *lights
      - {put: person, at: free, n: [1, 2], p: .4}

  classroom:
    share: 4
    size: [[5.4, 6.2], [7, 8.6]]
    height: [2.7, 3.3]
    l_shaped: .05
    floor: office_floor
    ceiling: trim/office_ceiling
    neighbours: [corridor]
    steps:
      - *door
      - {put: whiteboard, at: wall, gap: [.5, 1], must: true}
      - {put: office_window, at: opening, n: [1, 3]}
      - {put: [whiteboard, whiteboard, blackboard, projector_screen], at: wall, p: .7}
      - {put: office_desk, at: corner, p: .8}
      - {put: work_table, at: grid, gap: [.9, 1.4], margin: 1.2, p: .4}
      - {put: school_desk, at: grid, gap: [.12, .95], margin: 1.2, density: .8}
      - {put: [toy_shelves, toy_shelves, low_bookshelf, office_cupboard, credenza, file_cabinet, cart], at: wall, n: [4, 7]}
      - {put: [posters, posters, poster, class_board, notices, clock, coat], at: wall, n: [6, 10]}
      - {put: [bin, bag, box, storage_tub], at: wall, n: [2, 5]}
      - {put: rug, at: free, p: .4}
      - *lights
      - {put: [person, child], at: free, n: [1, 4], p: .6}

  corridor:
    share: 2.5
    size: [[1.3, 5], [2.6, 14]]
    l_shaped: .15
    dado: paint
    dado_probability: .2
    floor: office_floor
    neighbours: [office, office, kitchen, living_room, meeting_room]
    steps:
      - {put: [office_door, door, doorway], at: opening, must: true}
      - {put: [office_door, office_door, door, door, open_archway], at: opening, n: [2, 5]}
      - {put: window, at: opening, p: .3}
      - {put: lockers, at: along, density: .7, p: .15}
      - {put: pilaster, at: wall, n: [0, 2]}
      - {put: [bench, visitor_chair, bin, bin, plant, water_cooler, console_table, cart, box, copier], at: wall, n: [0, 4]}
      - {put: [wall_art, noticeboard, notices, extinguisher, extinguisher, coat, wall_lamp], at: wall, n: [2, 6]}
      - *fittings
      - {put: [light_panel, ceiling_lamp], at: grid, gap: [1.6, 2], margin: .4}
      - {put: person, at: free, n: [1, 2], p: .4}

  shop:
    share: 1.5
    size: [[5, 6.5], [7, 9]]
    height: [2.9, 3.8]
    l_shaped: .05
    floor: office_floor
    ceiling: trim/office_ceiling
    neighbours: [corridor]
    steps:
      - &shop_door {put: office_door, at: opening, must: true}
      - {put: office_window, at: opening, n: [0, 2]}
      - &column {put: column, at: free, n: [0, 2]}
      - {put: shop_shelves, at: along, density: .85}
      - {put: wall_clothes, at: along, p: .7}
      - {put: shop_shelves, at: grid, gap: [0, 2.4], margin: 1.8, paired: true, density: .8, p: .5}
      - {put: [clothes_rail, clothes_rail, display_table], at: grid, gap: [.7, 1.1], margin: 1.1, density: .8}
      - {put: [credenza, display_bookshelf, storage_shelves, long_mirror], at: wall, n: [2, 4]}
      - {put: [box, box_stack, poster], at: wall, n: [1, 4]}
      - *lights
      - &customers {put: person, at: free, n: [1, 3], p: .6}

  bookshop:
    share: 2
    size: [[5, 6.5], [7.5, 10]]
    height: [2.9, 3.8]
    l_shaped: .05
    floor: office_floor
    ceiling: trim/office_ceiling
    neighbours: [corridor]
    steps:
      - *shop_door
      - *column
      - {put: [shop_bookshelf, shop_bookshelf, far_bookshelf, display_bookshelf], at: along, n: 5}
      - {put: [display_table, credenza], at: free, n: [0, 2]}
      - {put: [shop_bookshelf, shop_bookshelf, far_bookshelf], at: grid, gap: [0, 1.3], margin: 1.6, paired: true}
      - {put: [box, box_stack, cart, poster, visitor_chair], at: wall, n: [1, 4]}
      - &ducts {put: duct, at: grid, gap: [0, 3], margin: 0, p: .6}
      - *lights
      - *customers

  furniture_shop:
    share: 1.5
    size: [[6, 7], [8, 10]]
    height: [3, 4]
    l_shaped: .1
    floor: floor
    neighbours: [living_room]
    steps:
      - *shop_door
      - {put: office_window, at: opening, n: [1, 3]}
      - *column
      - {put: [bed, display_sofa, display_sofa], at: wall, n: [2, 3]}
      - {put: [display_sofa, display_sofa, dining_table, club_chair, armchair], at: free, n: [5, 8]}
      - {put: [dresser, sideboard, shelves, console_table, china_cabinet], at: wall, n: [3, 5]}
      - {put: [floor_lamp, side_table, plant], at: free, n: [2, 5]}
      - {put: [picture, picture, mirror, long_mirror], at: wall, n: [3, 6]}
      - *ducts
      - {put: [pendant_lamp, chandelier], at: grid, gap: [2.2, 2.2], density: .7}
      - *customers

  warehouse:
    share: 1
    size: [[7, 9], [10, 15]]
    height: [4.6, 6]
    l_shaped: 0
    floor: concrete
    walls: concrete
    ceiling: concrete
    neighbours: [corridor]
    steps:
      - *shop_door
      - {put: pallet_rack, at: grid, gap: [0, 2.2], margin: 1.4, paired: true}
      - {put: storage_shelves, at: wall, n: [2, 4]}
      - {put: [box_stack, box, cart, ladder, bin, storage_tub], at: free, n: [4, 9]}
      - {put: [extinguisher, pipe, pipe, notice], at: wall, n: [2, 5]}
      - {put: beam, at: grid, gap: [0, 3], margin: 0}
      - {put: light_panel, at: grid, gap: [2.5, 2.2]}
      - *customers
