# Beds, seats, tables and storage. pieces.yaml documents the format.
groups:
  any_bookshelf: [bookshelf, bookshelf, bookshelf, low_bookshelf, full_bookshelf]
  home_extra: [piano, trunk, treadmill, bench, bean_bag, ottoman, cart, ironing_board, shoe_rack]

pieces:
  # Beds
  bed:
    shapes: [bed_skirted, bed_skirted, bed_framed, bed_footboard, bed_divan, bed_divan, bed_skirted, bed_framed, bed_posts]
    scale: [.93, 1.05]
    width: [1.45, 1.95]
    colours: [wood, linen/bedding, bedding, upholstery/mattress]
    clear: .45
    holds: soft
    catalogue: [bed, iron bed]
    brings: [{put: pillow, at: back, n: 2}, {put: night_stand, at: beside, n: [1, 2], gap: [.02, .1]},
             {put: cushion, at: back, n: [1, 3], gap: [.4, .55], p: .45}, {put: on_bed, at: upon, n: [1, 4], p: .55},
             {put: [picture, small_picture], at: over, p: .5}, {put: [bench, trunk, ottoman], at: front, gap: [.03, .15], p: .2},
             {put: rug, at: under, gap: [.5, .9], p: .12}]
  single_bed:
    like: bed
    shapes: [bed_skirted, bed_footboard, bed_framed, bed_divan]
    scale: [.9, .98]
    width: [1, 1.2]
    catalogue: [child bed, "captain's bed"]
    brings: [{put: pillow, at: back}, {put: night_stand, at: beside, gap: [.02, .1], p: .7},
             {put: on_bed, at: upon, n: [1, 4]}, {put: [wall_art, wall_shelves], at: over, p: .5}]
  bunk_bed: {class: bed, shapes: [bed_bunk], scale: [.96, 1.02], colours: [wood, linen, bedding], catalogue: [bunk bed]}
  crib: {class: otherfurniture, scale: [.95, 1.05], colours: [wood, linen/bedding], catalogue: [crib]}

  # Seats. NYUDv2 labels most fully upholstered armchairs as sofas.
  sofa:
    shapes: [sofa_three, sofa_three, sofa_two, sofa_skirted, sofa_bench, futon, sofa_corner]
    scale: [.92, 1.06]
    colours: [upholstery, wood]
    clear: .35
    holds: soft
    styled: true
    catalogue: [sofa, couch, burlap sofa, clear sofa, futon couch, sofa 2 seats, sofa 3 seats, winchester sofa]
    brings: [&sitter {put: seated_person, at: attach, anchor: [.5, .36, 0], p: .05},
             &cushions {put: sofa_cushion, at: back, n: [2, 3], p: .75}, &on_sofa {put: on_sofa, at: upon, n: [1, 3], p: .4},
             {put: [coffee_table, coffee_table, coffee_table, coffee_chest, ottoman], at: front, gap: [.3, .5], p: .85},
             {put: [side_table, side_table, floor_lamp], at: beside, n: [0, 2], gap: [.04, .15]},
             {put: [picture, picture, small_picture, mirror], at: over, p: .7},
             {put: [tv_stand, tv_stand, tv_stand, fireplace], at: opposite, p: .9}]
  second_sofa: {like: sofa, shapes: [sofa_two, sofa_three, sofa_bench], scale: [.88, 1],
                brings: [*sitter, *cushions, *on_sofa, {put: wall_art, at: over, p: .6}]}
  display_sofa: {like: sofa, styled: false, brings: [*cushions, {put: [coffee_table, coffee_chest], at: front, gap: [.3, .4], p: .6}]}
  club_chair: {class: sofa, shapes: [club_chair, club_chair, recliner], scale: [.88, 1], colours: [upholstery, wood], clear: .3, holds: soft,
               askew: 35, styled: true, catalogue: [winchester armchair], brings: [*sitter, {put: sofa_cushion, at: back, p: .4}]}
  armchair: {class: chair, shapes: [wing_chair, lounge_chair], size: [[.66, .7, .85], [.82, .84, 1.05]], colours: [upholstery, wood], clear: .3,
             holds: soft, askew: 35, catalogue: [armchair, modern armchair], brings: [{put: [sofa_cushion, clothes], at: back, p: .4}]}
  chair:
    shapes: [chair_ladder, chair_spindle, chair_splat, chair_cross, chair_cushioned, chair_padded, chair_padded, chair_windsor]
    size: [[.43, .48, .9], [.52, .56, 1.06]]
    colours: [wood, upholstery]
    matching: true
    askew: 9
    catalogue: [chair, chair with cushion, oak chair, osaka chair]
    brings: [&seated {put: seated_person, at: attach, anchor: [.5, .22, 0], p: .025},
             &jacket {put: chair_coat, at: fit, box: [-0.06, 1.06, -0.1, .3, .42, 1.03], p: .04}]
  school_chair: {like: chair, shapes: [chair_shell, chair_shell, chair_stacking], size: [[.4, .44, .72], [.48, .54, .84]],
                 colours: [steel, clothes/plastic], askew: 14, catalogue: [plastic chair, folding chair],
                 brings: [{put: seated_child, at: attach, anchor: [.5, .2, 0], p: .1}, *jacket]}
  visitor_chair: {like: chair, shapes: [chair_stacking, chair_cantilever], size: [[.48, .52, .8], [.58, .6, .92]], colours: [metal, fabric/upholstery],
                  askew: 14, catalogue: [plastic chair]}
  office_chair: {class: chair, shapes: [chair_swivel, chair_swivel, chair_executive], size: [[.6, .62, .92], [.68, .7, 1.14]],
                 colours: [dark, denim/upholstery], matching: true, askew: 40, catalogue: [chair, armchair], brings: [{<<: *seated, p: .07}]}
  bar_chair: {class: chair, size: [[.4, .44, 1], [.46, .5, 1.12]], colours: [wood, upholstery], matching: true, askew: 10}
  stool: {class: otherprop, colours: [wood, wood], matching: true, catalogue: [stool]}
  ottoman: {class: otherfurniture, size: [[.55, .45, .38], [1.05, .65, .46]], colours: [upholstery, wood], holds: soft,
            brings: [{put: [book_pile, paper, clothes, gadget], at: upon, p: .4}]}
  bench: {class: otherfurniture, colours: [upholstery, wood], catalogue: [bench, piano bench]}
  bean_bag: {class: otherfurniture, colours: [clothes/leather]}

  # Tables. NYUDv2 labels bulky coffee tables as other furniture.
  dining_table:
    class: table
    shapes: [table_legs, table_turned, table_tapered, table_trestle, table_oval, table_cloth]
    size: [[1.35, .85, .73], [2.1, 1.08, .77]]
    colours: [wood, metal, curtain/bedding]
    holds: top
    catalogue: [table, black table, glass table, wooden table, wooden alder table, table on trestles]
    brings: [{put: chair, at: around, n: [4, 8], gap: [-0.28, .02]}, {put: centrepiece, at: middle, p: .7},
             {put: on_table, at: upon, n: [0, 7]}, {put: [pendant_lamp, chandelier], at: ceiling, p: .6}, {put: rug, at: under, p: .25}]
  small_table:
    like: dining_table
    shapes: [table_pedestal, table_round, table_legs, table_cloth_round]
    size: [[.8, .8, .73], [1.2, 1.2, .76]]
    catalogue: [round table, oak table, table with tablecloth]
    brings: [{put: chair, at: around, n: [2, 4], gap: [-0.2, .03]}, {put: centrepiece, at: middle, p: .4}, {put: on_table, at: upon, n: [1, 5]}]
  meeting_table: {like: dining_table, shapes: [table_steel, table_oval, table_trestle, table_tapered], size: [[2, 1, .73], [3.8, 1.4, .76]],
                  colours: [laminate, metal], catalogue: [],
                  brings: [{put: office_chair, at: around, n: [6, 12], gap: [-0.22, .05]}, {put: [paper, paper, telephone, laptop, cup], at: upon, n: [0, 4]}]}
  work_table: {like: meeting_table, shapes: [table_steel], size: [[1.2, .7, .62], [1.8, .9, .74]], matching: true, askew: 4,
               brings: [{put: school_chair, at: around, n: [3, 5], gap: [-0.25, .02]}, {put: [paper, paper, book_pile, basket, cup], at: upon, n: [0, 3]}]}
  display_table: {like: meeting_table, shapes: [table_legs, table_shelf], size: [[1.2, .7, .7], [1.8, 1, .85]],
                  brings: [{put: [book_pile, book_pile, folded_clothes, small_box, mugs], at: upon, n: [6, 12]}]}
  coffee_table: {like: dining_table, shapes: [table_tapered, table_turned, table_legs, table_oval, table_round, table_shelf],
                 size: [[.9, .5, .4], [1.35, .75, .48]], catalogue: [coffee table, table],
                 brings: [{put: on_coffee_table, at: upon, n: [1, 5]}, {put: rug, at: under, p: .55}]}
  coffee_chest: {like: coffee_table, class: otherfurniture, shapes: [table_shelf, trunk], catalogue: []}
  side_table: {like: dining_table, shapes: [table_pedestal, table_shelf, table_round, table_turned], size: [[.45, .45, .52], [.62, .62, .68]],
               matching: true, catalogue: [table, round table],
               brings: [{put: table_lamp, at: middle, p: .65}, {put: [ornament, cup, book_pile, telephone], at: upon, n: [1, 2]}]}
  console_table: {class: table, shapes: [table_console], width: [.8, 1.5], scale: [.95, 1.05], colours: [wood, metal], holds: top, clear: .4,
                  brings: [{put: [mirror, picture], at: over, p: .8}, {put: [ornament, table_lamp, table_lamp], at: upon, n: [2, 4]}]}
  game_table: {class: otherfurniture, shapes: [table_tennis, pool_table], scale: [.85, 1], colours: [wood, paint, leaf/paint], catalogue: [pool table]}
  desk:
    shapes: [desk_drawers, desk_drawers, desk_double, desk_panels, desk_frame, desk_writing]
    size: [[1.05, .58, .73], [1.7, .76, .77]]
    colours: [wood, metal]
    clear: .6
    holds: top
    catalogue: [desk, desk table, wooden desk]
    brings: [{put: [office_chair, office_chair, chair], at: front, gap: [-0.25, .15], facing: true, p: .92},
             {put: [monitor, monitor, laptop], at: back, p: .75}, {put: keyboard, at: back, gap: [.25, .35], p: .5},
             {put: [paper, paper, paper_pile], at: upon, n: [2, 6]}, {put: on_desk, at: upon, n: [4, 11]},
             {put: [bin, file_cabinet, computer, box], at: beside, gap: [.03, .15], p: .6},
             {put: [wall_shelves, wall_art, notices, noticeboard], at: over, p: .75}]
  office_desk: {like: desk, shapes: [desk_drawers, desk_double, desk_panels, desk_frame], size: [[1.4, .68, .73], [2.1, .85, .76]],
                colours: [laminate, metal], matching: true}
  corner_desk: {like: desk, shapes: [desk_corner], size: [[1.6, 1.4, .73], [2, 1.8, .76]], clear: 0, catalogue: [],
                brings: [{put: office_chair, at: attach, anchor: [.68, .46, 0]}, {put: monitor, at: back},
                         {put: [paper, paper, paper_pile], at: upon, n: [3, 7]}, {put: on_desk, at: upon, n: [6, 12]}]}
  hutch_desk: {like: desk, shapes: [desk_hutch], size: [[1.1, .6, 1.6], [1.6, .72, 1.7]], holds: shelves, catalogue: [],
               brings: [{put: [office_chair, chair], at: front, gap: [-0.2, .1], facing: true}, {put: [monitor, laptop], at: middle},
                        {put: [on_desk, books, books, paper, paper_pile], at: upon, n: [8, 14]}]}
  school_desk: {class: desk, shapes: [desk_school], width: [.62, .8], scale: [.92, 1.05], colours: [laminate, metal], holds: top, matching: true, askew: 5,
                brings: [{put: school_chair, at: front, gap: [-0.2, .05], facing: true}, {put: [paper, book_pile], at: upon, p: .4}]}

  # Storage
  night_stand: {shapes: [drawers_two, drawers_three, drawer_and_shelf, drawer_on_legs], size: [[.44, .4, .54], [.7, .5, .74]], colours: [wood, metal],
                clear: .3, holds: top, matching: true, styled: true, catalogue: [bedside table],
                brings: [{put: table_lamp, at: back, p: .8}, {put: on_night_stand, at: upon, n: [1, 4]}]}
  dresser: {shapes: [drawers_wide, drawers_nine, drawers_four], scale: [.9, 1.08], colours: [wood, metal], clear: .5, holds: top, styled: true,
            catalogue: [chest, dresser with drawers],
            brings: [{put: [mirror, mirror, picture], at: over, p: .6}, {put: television, at: back, p: .3}, {put: on_dresser, at: upon, n: [4, 10]}]}
  tall_dresser: {like: dresser, shapes: [drawers_tall, drawers_tall, drawers_plain],
                 brings: [{put: television, at: back, p: .15}, {put: on_dresser, at: upon, n: [3, 7]}]}
  wardrobe: {class: otherfurniture, shapes: [armoire], scale: [.92, 1.08], colours: [wood, metal], clear: .55, holds: top, catalogue: [wardrobe],
             brings: [{put: [box, bag, basket], at: upon, n: [0, 2]}]}
  sideboard: {class: cabinet, shapes: [doors_four, doors_four, doors_two, credenza], colours: [wood, metal], clear: .5, holds: top, catalogue: [box],
              brings: [{put: [picture, picture, mirror], at: over, p: .75}, {put: [ornament, table_lamp, bottles, book_pile], at: upon, n: [2, 6]}]}
  cupboard: {class: cabinet, shapes: [doors_tall, doors_stacked], scale: [.85, 1.05], colours: [wood, metal], clear: .5, holds: top,
             catalogue: [cupboard], brings: [{put: [box, vase, small_plant, basket], at: upon, n: [0, 2]}]}
  china_cabinet: {class: cabinet, scale: [.88, 1.05], colours: [wood, metal, porcelain], clear: .5}
  credenza: {class: cabinet, width: [1, 1.9], colours: [laminate, metal], clear: .5, holds: top,
             brings: [{put: [printer, on_desk, paper_pile], at: upon, n: [2, 6]}, {put: [office_wall_cabinet, wall_art, notices], at: over, p: .8}]}
  office_cupboard: {like: cupboard, colours: [paint, metal]}
  office_wall_cabinet: {class: cabinet, shapes: [wall_cabinet], size: [[.9, .33, .45], [1.5, .38, .75]], lift: [1.35, 1.5], colours: [laminate, metal]}
  file_cabinet: {class: cabinet, shapes: [file_cabinet_tall, file_cabinet_low, file_cabinet_wide], scale: [.95, 1.05], colours: [paint, steel],
                 clear: .45, holds: top, catalogue: [filing cabinet], brings: [{put: [paper_pile, printer, small_box, book_pile, small_plant], at: upon, n: [0, 2]}]}
  lockers: {class: cabinet, colours: [paint, steel], matching: true}
  tv_stand: {class: otherfurniture, shapes: [tv_stand, tv_stand, tv_rack], width: [1.1, 1.7], colours: [wood, metal, dark/controls], clear: .5, holds: top,
             catalogue: [tv stand], brings: [{put: television, at: back, must: true}, {put: [gadget, photo, speaker, book_pile], at: upon, n: [0, 3]}]}
  trunk: {class: otherfurniture, colours: [wood, metal], holds: top, brings: [{put: [folded_clothes, book_pile, basket], at: upon, n: [0, 2]}]}
  piano: {class: otherfurniture, scale: [.92, 1.05], colours: [wood, metal, paper/keyboard], clear: .5, holds: top, catalogue: [piano],
          brings: [{put: bench, at: front, gap: [0, .15]}, {put: ornament, at: upon, n: [1, 4]}]}
  treadmill: {class: otherfurniture, colours: [dark, paint], catalogue: [treadmill]}
  cart: {class: otherfurniture, colours: [paint, steel], holds: shelves, askew: 15, brings: [{put: [small_box, book_pile, bottles, stereo], at: upon, n: [2, 5]}]}
  ironing_board: {class: otherfurniture, colours: [paint, bedding]}
  shoe_rack: {class: otherfurniture, colours: [wood], holds: shelves, brings: [{put: shoes, at: fill, gap: [0, .05]}]}
  ladder: {class: otherfurniture, colours: [steel], askew: 20}

  # Shelving. In NYUDv2, books are part of their bookshelf in shops, and mostly separate elsewhere.
  bookshelf: {shapes: [case_five, case_six, case_on_doors], width: [.65, 1], scale: [.92, 1.05], colours: [wood, metal], clear: .45, holds: shelves,
              matching: true, catalogue: [bookcase],
              brings: [{put: next_bookshelf, at: beside, row: true, n: [0, 2]},
                       &shelved_books {put: [books, books, books, long_books, long_books, book_pile, photo, small_box, vase], at: fill, gap: [0, .04],
                                       density: .92}]}
  next_bookshelf: {like: bookshelf, brings: [*shelved_books]}
  low_bookshelf: {like: next_bookshelf, shapes: [case_three], catalogue: []}
  full_bookshelf: {class: bookshelf, shapes: [full_case_five, full_case_six, full_case_three], scale: [.92, 1.05], clear: .45, holds: top,
                   colours: [wood, paper/page_edges, paper/spine, paper/spine], brings: [{put: [ornament, small_box, book_pile], at: upon, n: [0, 2]}]}
  shop_bookshelf: {class: bookshelf, shapes: [full_case_six, stock_case], scale: [.8, 1.05], colours: [laminate, paper/page_edges, paper/spine, paper/spine]}
  far_bookshelf: {like: shop_bookshelf, shapes: [shop_case], colours: [laminate, bright/book_row, paper/book_row, spine/book_row]}
  display_bookshelf: {like: shop_bookshelf, shapes: [display_case], colours: [laminate, bright/cover, paper/poster, bright/cover]}
  shelves: {shapes: [case_five, case_three, cubbies, rack_low, rack, case_on_doors], width: [.6, 1.2], colours: [wood, metal], clear: .45, holds: shelves,
            catalogue: [shelves, vertical shelves], brings: [{put: on_shelf, at: fill, gap: [.01, .14], density: .8}]}
  toy_shelves: {class: shelves, shapes: [cubbies_low, cubbies, case_three], colours: [laminate], holds: shelves,
                brings: [{put: [basket, basket, toy, toy, small_box, books, paper_pile], at: fill, gap: [.01, .1], density: .85}]}
  storage_shelves: {class: shelves, shapes: [rack], width: [.9, 1.3], colours: [paint], holds: shelves, clear: .4,
                    brings: [{put: [shelved_box, small_box, packets, storage_tub, bottles, jar, bag, paper_pile], at: fill, gap: [.01, .1], density: .85}]}
  shop_shelves: {class: shelves, shapes: [gondola, case_five], width: [1, 1.25], scale: [.9, 1.05], colours: [laminate], holds: shelves, matching: true,
                 brings: [{put: [packets, goods, goods, mugs, bottle_row, folded_clothes], at: fill, gap: [0, .03], density: .92}]}
  pallet_rack: {class: shelves, scale: [.92, 1], colours: [bright/paint, denim/paint], holds: shelves, matching: true,
                brings: [{put: [cartons, cartons, cartons, box_stack], at: fill, gap: [.03, .15], density: .85}]}
  wall_shelves: {class: shelves, shapes: [wall_shelves, wall_shelves_three, wall_shelf], width: [.6, 1.5], lift: [1.2, 1.45], colours: [wood], holds: shelves,
                 brings: [{put: [books, books, long_books, ornament, small_box, bottles], at: fill, gap: [.01, .12], density: .85}]}
