# People, soft things and small objects. pieces.yaml documents the format.
groups:
  ornament: [photo, photo, vase, flowers, candlestick, figurine, small_plant, dish]
  centrepiece: [flowers, flowers, fruit_bowl, small_plant, candlestick, vase]
  on_bed: [flat_cushion, clothes, clothes, clothes_pile, folded_clothes, towel_pile, bag, soft_toy, blanket, laptop, paper]
  on_sofa: [clothes, blanket, bag, flat_cushion, book_pile, paper, soft_toy]
  on_table: [place_setting, place_setting, dish, cup, bottle, paper, paper, book_pile, small_box, laptop, bag, food]
  on_coffee_table: [book_pile, book_pile, paper, paper, cup, centrepiece, small_box, gadget, tissue_box, laptop, game]
  on_desk: [desk_lamp, book_pile, book_pile, cup, small_box, gadget, books, telephone, printer, letter_trays, binders, photo, bottle, speaker,
            stationery, paper_pile, tissue_box]
  on_dresser: [ornament, small_box, small_box, bottles, bottles, folded_clothes, clothes, table_lamp, paper, book_pile, basket, stereo, soft_toy, accessory]
  on_night_stand: [book_pile, gadget, gadget, cup, photo, tissue_box, bottle, telephone, paper, accessory]
  on_counter: [bottle, bottles, bottles, canisters, jar, cup, dish, pot, small_box, paper, small_bag, towel_pile, utensils, paper_roll, fruit_bowl, food, flowers]
  on_shelf: [small_box, small_box, basket, basket, books, book_pile, paper_pile, folded_clothes, toy, bottles, ornament, stereo, binders, shoes]
  floor_clutter: [box, box, box_stack, bag, bag, paper_bag, plastic_bag, shoes, basket, storage_tub, suitcase, clothes_pile, toy,
                  fan, guitar, leaning_picture]

pieces:
  # People
  person: {shapes: [person, person, person_walking, person_bending], scale: [.92, 1.06], askew: 45,
           colours: [skin, clothes, denim, hair, plastic/rubber, skin/face], catalogue: [male, female, holding male, holding female]}
  child: {like: person, scale: [.65, .8], catalogue: [boy, girl]}
  seated_person: {like: person, shapes: [person_sitting], scale: [.95, 1.03], catalogue: []}
  seated_child: {like: seated_person, scale: [.8, .92]}

  # Cushions and clothes
  pillow: {shapes: [pillow_flat, pillow_leaning, pillow_leaning, pillow_stack], scale: [.85, 1], colours: [bedding, linen/bedding], matching: true, askew: 5}
  cushion: {class: pillow, shapes: [cushion_leaning], scale: [.75, 1.05], colours: [bedding/cushion], askew: 12}
  sofa_cushion: {like: cushion, scale: [.8, 1.05], colours: [fabric/cushion], askew: 22}
  flat_cushion: {class: pillow, shapes: [cushion_flat], colours: [bedding/cushion], askew: 45}
  blanket: {class: otherprop, shapes: [throw], scale: [.6, 1.1], colours: [bedding], askew: 30}
  clothes: {shapes: [heap], scale: [.6, 1.2], colours: [clothes], askew: 180, catalogue: [jacket, short, skirt, dress, suit]}
  clothes_pile: {class: clothes, shapes: [heap_mixed], scale: [.7, 1.25], colours: [clothes, denim, clothes], askew: 180}
  folded_clothes: {class: clothes, shapes: [folded], colours: [clothes, clothes], askew: 15, catalogue: [folded clothes]}
  chair_coat: {class: clothes, shapes: [coat_on_chair], colours: [clothes]}
  clothes_rail: {class: otherfurniture, scale: [.92, 1.05], colours: [steel],
                 brings: [{put: hanging_clothes, at: fit, box: [.05, .95, 0, 1, .42, .995]}]}
  hanging_clothes: {class: clothes, shapes: [garment_row], colours: &garments [clothes, clothes, clothes, clothes]}
  wall_clothes: {class: clothes, shapes: [garment_wall], scale: [.9, 1.05], lift: [.45, .6], colours: *garments}
  hung_garment: {class: clothes, shapes: [garment], lift: [.75, 1], colours: [clothes]}
  shoes: {class: otherprop, colours: [plastic/leather, paint/rubber], askew: 40, catalogue: [sneakers, slippers, mocassin, woman shoes, bootie]}

  # Containers
  bag: {shapes: [bag_tote, bag_duffel, bag_soft, backpack], scale: [.8, 1.25], colours: [clothes/upholstery, dark], askew: 60, catalogue: [handbag, backpack, briefcase]}
  paper_bag: {class: bag, shapes: [bag_paper], colours: [cardboard], askew: 40}
  plastic_bag: {class: bag, shapes: [bag_plastic], scale: [.8, 1.4], colours: [plastic], askew: 180}
  small_bag: {like: plastic_bag, scale: [.5, .85], colours: [bright/packet]}
  box: {shapes: [box_taped, box_taped, box_lidded, box_open], size: [[.3, .25, .2], [.62, .45, .45]], colours: [cardboard], askew: 15, holds: top,
        catalogue: [cardboard box], brings: [{put: [small_box, paper, clothes], at: middle, p: .3}]}
  shelved_box: {like: box, holds: null, brings: []}
  box_stack: {class: box, scale: [.8, 1.25], colours: [cardboard, cardboard], askew: 10}
  small_box: {class: box, shapes: [box_lidded, block], size: [[.12, .08, .08], [.32, .24, .26]], colours: [bright/packet], askew: 20, catalogue: [gift, medicine box]}
  packets: {class: box, colours: [bright/packet, paper/packet, bright/packet], stretch: true}
  cartons: {class: box, colours: [cardboard, cardboard, cardboard], stretch: true}
  goods: {class: otherprop, shapes: [packets], width: [.5, 1], colours: [bright/goods, bright/packet, paper/goods], stretch: true}
  storage_tub: {class: otherprop, shapes: [tub_lidded], scale: [.7, 1.15], colours: [bright/plastic, plastic], askew: 10, catalogue: [crate, safe]}
  basket: {class: otherprop, shapes: [basket, basket, basket_round], scale: [.55, 1.15], colours: [wicker, clothes], askew: 10,
           catalogue: [clothes basket, shopping basket]}
  hamper: {class: otherfurniture, shapes: [basket_round], size: [[.38, .38, .55], [.48, .48, .72]], colours: [wicker, clothes]}
  suitcase: {class: otherprop, colours: [denim/upholstery, dark], askew: 30}
  bin: {class: otherfurniture, shapes: [bin_round, bin_square, bin_square, bin_lidded, bin_pedal], colours: [plastic, paper/plastic], askew: 10,
        catalogue: [dustbin, bullet trash can, recycling bin]}
  small_bin: {like: bin, shapes: [bin_round, bin_square], scale: [.65, .85]}

  # Books and paper
  books: {shapes: [books_row], width: [.2, .5], scale: [.8, 1.05], colours: [paper/page_edges, paper/spine, paper/spine], stretch: true}
  long_books: {like: books, shapes: [books_long], width: [.6, .85]}
  book_pile: {class: books, shapes: [books_pile, books_low_pile, books_low_pile], colours: [paper/page_edges, paper/cover], askew: 25, catalogue: [book]}
  paper: {shapes: [papers], colours: [paper/page, paper/page], askew: 45, catalogue: [newspaper]}
  paper_pile: {class: paper, colours: [paper/page_edges, paper/page], askew: 20}
  binders: {class: otherprop, colours: [plastic, bright/plastic, paper/page]}
  letter_trays: {class: otherprop, colours: [dark, paper/page], catalogue: [letter tray]}
  photo: {class: picture, shapes: [photo_stand], scale: [.75, 1.3], colours: [wood, bright/photo, paper], askew: 25, catalogue: [frame chambord, frame hôi an]}

  # Electronics
  television: {shapes: [screen, screen, screen, screen_tube], scale: [.7, 1.35], colours: [dark, dark/screen], askew: 6, catalogue: [tv, "tv 16:9"]}
  monitor: {class: otherprop, scale: [.82, 1.1], colours: [plastic, dark/screen], askew: 15, catalogue: [apple imac 2004, apple imac 1998]}
  laptop: {class: otherprop, colours: [plastic, dark/screen, dark/keyboard], askew: 20, catalogue: [laptop, apple ibook]}
  keyboard: {class: otherprop, colours: [plastic, dark/keyboard], askew: 6}
  computer: {class: otherprop, colours: [plastic, dark/controls]}
  printer: {class: otherprop, scale: [.75, 1.05], colours: [plastic, dark/controls], catalogue: [inkjet printer and scanner, video projector]}
  copier: {class: otherprop, colours: [paint, dark/controls], clear: .5}
  telephone: {class: otherprop, colours: [plastic, paint/keyboard], askew: 30, catalogue: [phone, wireless phone]}
  stereo: {class: otherprop, colours: [plastic, dark/controls], catalogue: [dvd player, mini stereo, stereo amplifier, playstation, mp3 station, radio]}
  speaker: {class: otherprop, scale: [.6, 1.1], colours: [dark], catalogue: [speaker]}
  gadget: {class: otherprop, shapes: [clock_radio], scale: [.7, 1.3], colours: [plastic, dark/controls], askew: 30,
           catalogue: [headphones, reflex camera, camera, joystick, mp3 base, clock, tv remote control, tablet, mobile phone, apple iphone, flashlight]}
  fan: {class: otherprop, colours: [plastic], askew: 40, catalogue: [table fan, rigged fan]}
  microwave: {class: otherprop, colours: [appliance, dark, dark/controls], catalogue: [microwave, small oven, bread box]}
  appliance: {class: otherprop, shapes: [coffee_maker, coffee_maker, toaster, blender, kettle, knife_block], colours: [plastic, dark/glass], askew: 20,
              catalogue: [toaster, coffee maker, coffee press, coffee brewer, boiler, knife stand, spice tower, kitchen scale, blender, mixer,
                          sandwich maker, electronic scale, squeezer]}

  # Small objects
  bottle: {class: otherprop, scale: [.7, 1.25], colours: [bright/glass, paper/packet], catalogue: [bottle, wine bottle, beer bottle, milk, yogurt bottle, baby bottle]}
  bottles: {class: otherprop, scale: [.75, 1.1], colours: [bright/packet, plastic, bright/packet], askew: 30, catalogue: [oil servers]}
  bottle_row: {class: otherprop, colours: [bright/packet], stretch: true}
  soap: {class: otherprop, shapes: [bottle_pump], colours: [bright/packet, plastic], askew: 60, catalogue: [soap, flacon, medicine bottle, cosmetics pot, sponge]}
  cup: {class: otherprop, shapes: [cup, mug], colours: [bright], askew: 180,
        catalogue: [coffee cup, coffee mug, beer glass, cocktail glass, cup, glass, plastic cup, creamer]}
  mugs: {class: otherprop, shapes: [mug_row], colours: [bright], stretch: true}
  jar: {class: otherprop, scale: [.6, 1.3], colours: [bright/packet, metal], catalogue: [old jar, sugar, salt shaker, pottery]}
  canisters: {class: otherprop, colours: [appliance, wood]}
  pot: {class: otherprop, scale: [.7, 1], colours: [metal, dark], askew: 180, catalogue: [large pan]}
  kettle: {class: otherprop, colours: [appliance, dark], askew: 180, catalogue: [teapot, espresso kettle]}
  utensils: {class: otherprop, colours: [appliance, wood], catalogue: [utensils pot, kitchen tools]}
  paper_roll: {class: otherprop, colours: [paper], catalogue: [paper towel holder]}
  dish_rack: {class: otherprop, colours: [plastic, porcelain]}
  dish: {class: otherprop, shapes: [bowl, plates], colours: [bright/porcelain], catalogue: [plate, oval plate, bowl, ashtray, tray, chopping board]}
  place_setting: {class: otherprop, scale: [.8, 1], colours: [porcelain, fabric], catalogue: ["plate, glass and cutlery", "plate, glasses and cutlery"]}
  food: {class: otherprop, shapes: [fruit_bowl], scale: [.6, .9], colours: [porcelain, cardboard/plastic],
         catalogue: [bread, bowl with salad, birthday cake, butter, cup cake, hamburger, hot dog, french fries, roasted chicken, sushi tray]}
  fruit_bowl: {class: otherprop, colours: [wood, bright], catalogue: [bowl with fruits, apples]}
  tissue_box: {class: otherprop, colours: [bright/packet, paper], askew: 40}
  stationery: {class: otherprop, shapes: [utensils], scale: [.45, .6], colours: [plastic, bright],
               catalogue: [penbox, calendar, stapler, scissors, tape, pencil, text marker, ruler, tape measure]}
  accessory: {class: otherprop, shapes: [jar, clock_radio], scale: [.4, .7], colours: [bright, metal], askew: 90,
              catalogue: [watch, glasses, sunglasses, keys, comb, brush, lip stick, cap, hat, glove, helmet]}
  vase: {class: otherprop, scale: [.6, 1.4], colours: [bright], catalogue: [vase, old jar, japanese lantern]}
  candlestick: {class: otherprop, scale: [.6, 1.2], colours: [metal, linen/plastic], catalogue: [candle]}
  figurine: {class: otherprop, scale: [.7, 1.4], colours: [metal, wood], catalogue: [deer, biplane, car model]}
  soft_toy: {class: otherprop, shapes: [teddy], scale: [.7, 1.3], colours: [wicker/towelling, paper], askew: 50, catalogue: [teddy bear, doll, rabbit]}
  toy: {class: otherprop, shapes: [toy_car, toy_blocks, ball, teddy], scale: [.7, 1.3], colours: [bright, bright, bright], askew: 60,
        catalogue: [basketball, soccer ball, toy train, wood toy, xylophone]}
  game: {class: otherprop, shapes: [toy_blocks], scale: [.4, .7], colours: [bright, bright, bright], askew: 60,
         catalogue: [chessboard, card game, puzzle, "rubik's cube", table tennis bat]}
  guitar: {class: otherprop, colours: [wood, dark], askew: 20, catalogue: [guitar]}
  flowers: {class: otherprop, scale: [.65, 1.25], colours: [bright/glass, leaf, bright], askew: 180, catalogue: [flowers, tulips, orchids, white lily]}
  small_plant: {class: otherprop, shapes: [plant_bush, plant_palm], scale: [.3, .55], colours: [bright, leaf], askew: 180,
                catalogue: [little plant, cactus, bamboo, bonsai tree, succulent plant]}
  plant: {class: otherprop, shapes: [plant, plant_palm, plant_bush], scale: [.8, 1.2], colours: [wicker/plastic, leaf],
          catalogue: [plant, yucca, ficus, indoor plant, decorative plant, spider plant]}
