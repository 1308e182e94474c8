# Object names in scenes, grouped by the NYU40 class that they map to. Matching ignores case, numbers, separators
# and plurals. Each class name also maps to itself. Stored runs depend on this file: add entries to head_words.yaml.

# Words that often describe an object's location or material rather than its class. Each row has a lower priority
# than all unlisted words and than the rows above it.
yielding:
  - [wall, ceiling]
  - [floor, ground]
  - [bath, toilet, wc, shower, closet, stair, roof]
  - [light, glass, seat, stand, panel, step, screen, canvas, sheet, cloth, decor, furniture, prop]

tables:
  # Used by every source. A name without an exact match takes the class of the last listed phrase that it contains.
  common:
    wall: [room skeleton, partition, partition wall, baseboard, skirting, skirting board, wainscot,
           wallpaper, backsplash]
    floor: [flooring, ground, parquet]
    ceiling: [roof]
    cabinet: [cupboard, sideboard, buffet, hutch, credenza, locker, vanity, kitchen unit, storage unit,
              base unit, wall unit, cabinet door, cupboard door]
    bed: [cot, day bed, bedframe]
    chair: [armchair, recliner, seat]
    sofa: [couch, settee, loveseat, love seat, futon, sofa bed, sectional, chaise longue, divan]
    table: [tabletop, console, table top]
    door: [doorway, door frame, doorframe, sliding door]
    window: [window frame, window sill, windowsill, skylight, window pane, window glass]
    bookshelf: [bookcase, book shelf, book case]
    picture: [painting, poster, photo, photograph, artwork, art, picture frame, photo frame, canvas]
    counter: [countertop, counter top, worktop, work top]
    blinds: [window shade, roller shade, shutter]
    desk: [workstation, desk table]
    shelves: [shelving, rack, shelf unit, shelving unit]
    curtain: [drape, drapery]
    dresser: [chest, chest of drawers, drawer chest, commode]
    pillow: [cushion]
    floor_mat: [mat, rug, carpet, doormat, bathmat, tatami]
    clothes: [clothing, shirt, jacket, coat, dress, skirt, trousers, pants, jeans, sweater, suit, robe, scarf]
    books: [notebook]
    refridgerator: [refrigerator, fridge, fridge freezer]
    television: [tv, tv screen, tv set]
    paper: [document, newspaper]
    towel: []
    box: [carton, crate]
    whiteboard: [white board]
    person: [people, human, man, woman, male, female, boy, girl]
    night_stand: [nightstand, bedside table, night table, bedside cabinet, bedside]
    toilet: [wc, toilet unit, toilet seat, toilet bowl]
    sink: [basin, washbasin, lavatory]
    lamp: [light, lighting, pendant, uplight, spotlight, sconce, lantern, lampshade, lamp shade, chandelier,
           ceiling light, wall light, light ceiling, light wall]
    bathtub: [bath, tub, jacuzzi]
    bag: [handbag, backpack, rucksack]
    otherstructure: [stair, staircase, stairway, step, column, pillar, beam, pipe, duct, flue, chimney, fireplace,
                     railing, banister, handrail, rail, fence, shower, shower stall, shower wall, shower door, hood,
                     range hood, vent, air vent, cornice, moulding, molding, platform, elevator, hatch,
                     blackboard, bulletin board, curtain rod, towel rack, towel rail, projector screen, panel,
                     stove, cooker, cooktop, hob, oven, dishwasher, air conditioner, air conditioning, light switch,
                     mantel, gate]
    otherfurniture: [furniture, wardrobe, closet, armoire, stool, footstool, barstool, ottoman, pouf, puff, bench,
                     workbench, beanbag, bean bag, tv stand, tv unit, media unit, stand, piano, radiator, heater,
                     furnace, washing machine, washer, dryer, bin, dustbin, trash can, trashcan, garbage can,
                     wastebasket, crib, mattress, headboard, drawer, ladder, cart, trolley, trunk, safe, treadmill,
                     pool table, table tennis, football table, coat rack, clothes rack, clothes horse, island,
                     ironing board, wheelchair, easel, room divider, stroller, cradle, display case]
    otherprop: [prop, decoration, decor, ornament, accessory, sculpture, statue, figurine, vase, plant, flower,
                tree, pot, planter, candle, clock, bottle, jar, can, cup, mug, glass, bowl, plate, dish, tray, pan,
                kettle, teapot, jug, cutlery, fork, knife, spoon, utensil, food, fruit, apple, bread, chopping board,
                cutting board, microwave, toaster, freezer, hair dryer, dish rack, sleeping bag, bulb, marker, eraser, lock, blender,
                mixer, coffee maker, machine, appliance, faucet, tap, shower head, soap, sponge, brush, toothbrush,
                toilet paper, paper towel, tissue, dispenser, holder, bidet, urinal, basket, hamper, bucket,
                container, suitcase, luggage, briefcase, umbrella, shoe, boot, sneaker, slipper, hat, cap, helmet,
                hanger, hook, handle, knob, blanket, duvet, comforter, quilt, sheet, cloth, tablecloth, runner,
                placemat, coaster, napkin, magazine, folder, binder, pen, pencil, stapler, calendar, sign, computer,
                pc, laptop, tablet, monitor, screen, keyboard, mouse, printer, scanner, phone, telephone, camera,
                projector, speaker, radio, stereo, player, remote, remote control, headphone, cable, cord, wire,
                charger, switch, socket, outlet, plug, thermostat, detector, alarm, extinguisher, fan,
                cooler, scale, toy, doll, teddy bear, ball, game, guitar,
                instrument, aquarium, bicycle, bike, broom, mop, vacuum, tool, cat, dog]

  # Exact names per source, which override `common`. `unlabelled` lists names that do not identify a class.
  front3d:
    wall: [front, back, slab side, hole, extrusion customized background wall, customized background model]
    ceiling: [slab bottom, extrusion customized ceiling model, light band]
    cabinet: [cabinet light band, sideboard side cabinet console, sideboard side cabinet console table]
    door: [pocket]
    dresser: [drawer chest corner cabinet]
    bookshelf: [bookcase jewelry armoire]
    table: [bar]
    otherstructure: [customized personalized model]
    unlabelled: [others, cabinet shelf desk]

  sweethome3d:
    sink: [washbasin with cabinet]
    unlabelled: [box, cylinder, triangle, texturable box, texturable cylinder, texturable triangle, group]
