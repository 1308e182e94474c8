# The words that separate the head of an object name, which decides its class, from modifiers and materials. They
# apply from reader revision 2 on (see revision.py), so new entries belong here and not in names.yaml.

words:
  # Materials that are also classes. They have the lowest priority, and none after a primitive: `Cube_Glass`.
  materials: [mat, glass, canvas, cloth, parquet, wallpaper]
  primitives: [cube, plane, cylinder, sphere, circle, torus, mesh, object, shape]
  # The words after one of these are the name of a material: `Sofa_Material_Carpet`.
  material_markers: [mat, material, mtl, texture, shader]

  # Furniture after which other objects are named. In a compound such as `DeskGadget`, any following word is the
  # head, unless it is a qualifier.
  supports: [desk, table, shelf, counter]
  qualifiers: [
    # parts
    top, leg, foot, feet, base, frame, body, part, piece, edge, board, panel, plank, surface, support, apron, leaf,
    extension, section, segment, module, unit, end, stand, pedestal, trestle, wheel, screw, trim, border, inlay, bar,
    arm, armrest, backrest, caster, castor, hinge, latch, lid, slat, tank, cistern, brick, skirting,
    # positions
    left, right, front, back, rear, side, upper, lower, middle, centre, center, corner, inner, outer, bottom, north,
    south, east, west, main, inside, outside, indoor, outdoor, interior, exterior, first, second, wall, floor, ceiling,
    # sizes, shapes and states
    big, small, large, medium, mini, little, long, short, tall, high, low, wide, narrow, thin, round, rounded, square,
    oval, circular, rectangle, rectangular, curved, straight, cross, half, single, double, triple, one, two, three,
    open, closed, empty, full, folding, folded, extended, extendable, adjustable, standing, floating, mounted, hanging,
    broken, dirty, clean, worn, old, new,
    # styles and uses
    modern, classic, antique, vintage, retro, rustic, industrial, simple, basic, standard, plain, fancy, design,
    style, type, kind, set, ikea, coffee, tea, dining, dinner, breakfast, conference, meeting, reception, work,
    writing, reading, study, school, kid, child, children, gaming, picnic, night, dressing,
    # rooms
    room, living, bedroom, bathroom, bath, kitchen, office, hall, hallway, lounge, lobby, garage, garden, balcony,
    patio, cafe, restaurant, home, house, closet,
    # colours and materials
    white, black, grey, gray, red, green, blue, yellow, orange, brown, beige, pink, purple, cream, gold, silver, dark,
    light, colour, color, wood, wooden, oak, pine, walnut, teak, birch, beech, maple, cherry, ash, mahogany, bamboo,
    rattan, wicker, plywood, veneer, laminate, metal, steel, iron, chrome, brass, copper, aluminium, aluminum, glass,
    marble, granite, stone, concrete, ceramic, tile, plastic, acrylic, leather, fabric, paint, painted, glossy, matte,
    # terms of modelling software
    mesh, model, object, obj, shape, geo, geometry, group, node, root, copy, clone, instance, variant, version, final,
    lod, poly, lowpoly, highpoly, collision, collider, visual, link, prop, furniture, asset, prefab, static, baked,
    default, material, texture, cube, plane, cylinder,
    # catch-all classes
    other, misc, stuff, thing, rest, background]

# These extend the tables of names.yaml, chiefly by objects that are named after the place where they stand.
tables:
  common:
    wall: [wall paper]
    floor: [floor carpet, floor tatami]
    chair: [chair desk, window seat, chair computer]
    picture: [portrait, mural, tapestry, drawing, wall canvas, wall print, wall frame, wall hanging, desk frame]
    floor_mat: [bath mat, door mat, shower mat, toilet mat, bedside mat, floor runner]
    shelves: [wall shelf unit]
    lamp: [lamp desk, lamp table, lamp bedside, lamp paper, desk light, table light, bed light, bedside light,
           shelf light, cabinet light, mirror light, picture light, shower light, stair light, downlight, book light]
    bathtub: [island bath]
    otherstructure: [airconditioner, rangehood, extractor, ventilator, grille, boiler, towel bar, curtain track,
                     curtain pole, shower screen, shower tray]
    otherfurniture: [plant stand, flower stand, coat stand, clothes stand, umbrella stand, towel stand, floor stand,
                     footrest, playpen, hammock, lectern]
    otherprop: [
      # on desks and tables
      organizer, organiser, tidy, caddy, sorter, planner, blotter, desk pad, mouse pad, mousepad, notepad, calculator,
      paperweight, sharpener, scissors, ruler, tape, stamp, envelope, postcard, nameplate, stationery, supplies, globe,
      trophy, hourglass, bookend, bookmark, book end, mac book, i book, router, modem, webcam, microphone, joystick,
      gamepad, controller, adapter, battery, gadget, trinket, souvenir, clutter, centerpiece, centrepiece, tableware,
      dinnerware, silverware, glassware, crockery, table setting, table cloth, table decor, desk decor, desk screen,
      shelf decor, saucer, platter, pitcher, carafe, decanter, tumbler, goblet, thermos, flask, shaker, grinder, trivet,
      ashtray, lighter, candlestick, candelabra, candleholder, bouquet, cactus, bonsai, succulent, orchid, terrarium,
      flowerpot, pottery, urn, cake, snack, puzzle, chessboard, wallet, purse, watch, vise, clamp, table saw, bat,
      racket, desk partition, desk divider, inbox, penholder, hole punch, shredder, cutter, paper clip, paperclip,
      book stand,
      # on walls, doors, windows and ceilings
      wall decor, wall mount, tv mount, wall map, plaque, pennant, banner, flag, wreath, garland, sticker, magnet,
      doorbell, bell, chime, knocker, door stop, stopper, intercom, keypad, sensor, dimmer, thermometer, barometer,
      sprinkler, dartboard, antenna, ceiling mobile, tieback, antlers,
      # in kitchens, bathrooms and bedrooms
      cleaner, detergent, shampoo, lotion, perfume, freshener, diffuser, humidifier, dehumidifier, purifier, sanitizer,
      plunger, squeegee, scrubber, sweeper, polisher, duster, dustpan, strainer, drainer, toilet roll, razor, comb, duck,
      warmer, steamer, juicer, fryer, opener, ladle, spatula, throw, bedspread, clothes peg, clothes pin, clothes iron,
      dumbbell, equipment, trash, rubbish, garbage, robot, floor drain, towel ring, shower gel, bath salts]
  front3d:
    cabinet: [wine cooler]
    floor: [slab top]
