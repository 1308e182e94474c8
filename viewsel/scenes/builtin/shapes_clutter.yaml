# Soft things, electronics and small objects. shapes.yaml documents the format.
shapes:
  # Cushions and clothes
  pillow_flat: [{cushion: [-34, 34, -23, 23, 0, 18], rumple: 1.4, turn: [x, -10]}]
  pillow_leaning: [{cushion: [-34, 34, -24, 24, 0, 19], rumple: 1.5, turn: [x, -52], jitter: [x, 14, y, 5]}]
  pillow_stack: [{cushion: [-34, 34, -23, 23, 0, 16], rumple: 1.3},
                 {cushion: [-33, 33, -23, 21, 14, 30], rumple: 1.5, turn: [x, -22], jitter: [z, 10], paint: 1}]
  cushion_flat: [{cushion: [-22, 22, -22, 22, 0, 15], rumple: 1.2}]
  cushion_leaning: [{cushion: [-23, 23, -22, 22, 0, 16], rumple: 1.2, turn: [x, -66], jitter: [y, 9, z, 18]}]
  heap: [{heap: [-32, 32, -24, 24, 0, 13]}]
  heap_mixed: [{heap: [-34, 14, -26, 14, 0, 14]}, {heap: [-8, 36, -12, 27, 0, 12], paint: 1}, {heap: [-22, 20, -14, 18, 5, 24], paint: 2}]
  folded: [{soft: [-16, 16, -13, 13, 0, 5], rumple: .5, jitter: [z, 7], repeat: [z, 3, 4.5], paint: [0, 1, 0]}]
  shirt:
    - {loft: [[0, 0, 0, 0], [0, 0, 23, 4], [20, 0, 22, 4.5], [42, 0, 22, 4.5], [62, 0, 22, 3.5], [69, 0, 10, 3], [74, 0, 6, 3], [74, 0, 0, 0]], sides: 14, folds: 1.6}
    - {tube: [[19, 0, 63], [26, 1, 40], [26, 2, 6]], radius: [[5, 3], [6, 4], [4, 3]], mirror: x, shade: .88}
  long_coat: [{use: shirt, fit: [-27, 27, -7, 7, -30, 74]}]
  t_shirt:
    - {loft: [[4, 0, 0, 0], [4, 0, 23, 3], [25, 0, 22, 3], [48, 0, 22, 3], [64, 0, 22, 2.5], [72, 0, 7, 2], [72, 0, 0, 0]], sides: 14, folds: 1.4}
    - {tube: [[18, 0, 63], [30, 0, 44]], radius: [[6, 2.5], [7, 2.5]], mirror: x, shade: .88}
  garment: [{use: [shirt, long_coat, t_shirt]}, {tube: [[0, 0, 70], [0, 0, 80]], radius: .5, sides: 4, shade: .3}]
  coat_hooked:
    - {loft: [[0, 8, 0, 0], [0, 8, 21, 7], [25, 8, 22, 8], [50, 8, 20, 8], [70, 7, 16, 7], [84, 5, 7, 5], [88, 3, 0, 0]], sides: 20, folds: 2.6}
    - {tube: [[12, 9, 72], [21, 12, 45], [19, 14, 10]], radius: [5, 6, 4.5], smooth: 1, sides: 8, mirror: x, folds: 1, shade: .9}
  coats: [{use: coat_hooked, at: [-28, 0, 0], jitter: [y, 5], repeat: [x, 3, 28], paint: [0, 1, 2]}]
  coat_on_chair: [{drape: [-25, 25, -8, 8, 0, 58], wrinkles: 1.2, radius: 6, back: true}]
  garment_row: [{use: [shirt, t_shirt, shirt], turn: [z, 80], jitter: [z, 14], at: [-50, 0, 0], repeat: [x, 11, 10], paint: [0, 0, 1, 2, 2, 1, 3]}]
  garment_wall: [{use: [shirt, t_shirt], jitter: [z, 15], at: [-28, 0, 0], repeat: [x, 2, 56, y, 2, 9, z, 2, 80], paint: [0, 1, 0, 1, 2, 3, 2, 3]}]
  clothes_rail: [{tube: [[-62, 0, 2], [-62, 0, 150], [62, 0, 150], [62, 0, 2]], radius: 1.6}, {box: [60, 64, -28, 28, 0, 3], mirror: x}]
  throw: [{drape: [-35, 35, -30, 30, 0, 9], wrinkles: 2, radius: 3, back: true}]

  # Bags and boxes
  bag_handles: [{tube: [[-9, 6, 28], [-8, 7, 46], [8, 7, 46], [9, 6, 28]], radius: .8, smooth: 1, sides: 4, mirror: y, jitter: [x, 20]}]
  bag_tote: [{loft: [[0, 0, 0, 0], [0, 0, 17, 8], [8, 0, 19, 10], [18, 0, 20, 9], [31, 0, 20, 6], [22, 0, 15, 2]], sides: 20, squareness: .5, rumple: 1.6},
             {use: bag_handles, paint: 1}]
  bag_paper: [{loft: [[0, 0, 0, 0], [0, 0, 16, 9], [12, 0, 16, 9], [24, 0, 16.5, 8], [36, 0, 16, 8], [10, 0, 14, 6]], sides: 16, squareness: .9, rumple: .9},
              {use: bag_handles, at: [0, 0, 4]}]
  bag_plastic: [{heap: [-20, 20, -15, 15, 0, 30]}, {sack: [-17, 17, -12, 12, 0, 24], rumple: 3},
                {tube: [[6, 0, 20], [10, 3, 36], [13, -3, 35], [11, 0, 18]], radius: 1.8, sides: 4, jitter: [y, 25], mirror: x}]
  bag_duffel: [{pad: [-28, 28, -14, 14, 0, 27], radius: 11, rumple: 2}, {use: bag_handles, at: [0, 0, -8], paint: 1},
               {soft: [9, 12, -14.6, 14.6, 0, 27.6], along: x, mirror: x, paint: 1}]
  bag_soft: [{sack: [-24, 24, -15, 15, 0, 30], rumple: 3.5}, {use: bag_handles, at: [0, 0, -6], paint: 1}]
  backpack: [{sack: [-16, 16, -10, 9, 0, 44], rumple: 1.6}, {soft: [-12, 12, 6, 14, 4, 25], along: y, rumple: .8, paint: 1},
             {tube: [[6, -6, 40], [9, -17, 28], [11, -9, 5]], radius: 1.8, smooth: 1, sides: 4, mirror: x, paint: 1}]
  box_taped: [{box: [-22, 22, -16, 16, 0, 30]}, {box: [-22.1, 22.1, -2.5, 2.5, 22, 30.1], shade: .8}]
  box_lidded: [{box: [-19.5, 19.5, -15.5, 15.5, 0, 22]}, {box: [-20, 20, -16, 16, 20, 26], shade: .92}]
  box_open: [{box: [-22, 22, -16, 16, 0, 12], shade: .5}, {box: [21.5, 22, -16, 16, 0, 30], mirror: x}, {box: [-22, 22, 15.6, 16.1, 0, 30], mirror: y},
             {box: [-22, 22, 20, 20.4, 27, 41], turn: [x, -40], mirror: y}, {box: [26, 26.4, -16, 16, 26, 38], turn: [y, 55], mirror: x}]
  box_stack: [{use: [box_taped, box_lidded], jitter: [z, 10], fit: [-22, 22, -16, 16, 0, 28], repeat: [z, 3, 28], paint: [0, 1, 0]}]
  packets: [{packets: [0, 45, 0, 22, 0, 27]}]
  cartons: [{packets: [0, 115, 0, 80, 0, 90], size: 42}]
  tub_lidded: [{pail: [-28, 28, -19, 19, 0, 33]}, {soft: [-29, 29, -20, 20, 32, 37], paint: 1}]
  basket: [{pail: [-22, 22, -16, 16, 0, 26]}, {heap: [-18, 18, -13, 13, 12, 30], paint: 1, p: .6}]
  basket_round: [{cup: [-20, 20, -20, 20, 0, 40]}, {heap: [-16, 16, -16, 16, 28, 48], paint: 1, p: .6}]
  suitcase: [{pad: [-21, 21, -12, 12, 2, 62], radius: 5}, {tube: [[-8, -8, 60], [-8, -8, 70], [8, -8, 70], [8, -8, 60]], paint: 1},
             {bead: [14, 20, 4, 10, 0, 5], mirror: xy, paint: 1}]
  bin_round: [{cup: [-15, 15, -15, 15, 0, 36]}, {drum: [-15.6, 15.6, -15.6, 15.6, 27, 35], rumple: .6, paint: 1, p: .4}]
  bin_square: [{pail: [-19, 19, -14, 14, 0, 46]}]
  bin_lidded: [{pail: [-20, 20, -15, 15, 0, 60]}, {sack: [-21, 21, -16, 16, 58, 70], shade: .9}]
  bin_pedal: [{lathe: [[0, 0], [16, 0], [16, 60], [13, 65], [0, 67]], sides: 16}, {rod: [-16.5, 16.5, -16.5, 16.5, 0, 4], repeat: [z, 2, 55], shade: .2}]

  # Books and paper
  books_row: [{book_row: [0, 42, 0, 18, 0, 27], gaps: 0}]
  books_long: [{book_row: [0, 76, 0, 19, 0, 27], gaps: .15}]
  books_pile: [{pile: [-11, 11, -14, 14, 0, 20], layers: 7, palette: spine}]
  books_low_pile: [{pile: [-11, 11, -14, 14, 0, 9], layers: 3, palette: spine}]
  papers: [{pile: [-11, 11, -15, 15, 0, 1], layers: 4, askew: 28}]
  paper_pile: [{pile: [-11, 11, -15, 15, 0, 10], layers: 9, askew: 9}]
  binders: [{box: [0, 6, 0, 26, 0, 30], repeat: [x, 5, 6.3], paint: [0, 0, 1]}, {box: [1.2, 4.8, 26, 26.2, 12, 27], repeat: [x, 5, 6.3], paint: 2}]
  letter_trays: [{box: [-13, 13, 0, 33, 0, 1], repeat: [z, 3, 8]}, {box: [12, 13, 0, 33, 0, 21], mirror: x}, {box: [-11, 11, 2, 32, 1, 4], repeat: [z, 3, 8], paint: 1}]

  # Electronics. Colours: case, screen or controls.
  screen: [{plate: [-24, 24, 0, 22, 0, 2]}, {box: [-6, 6, 6, 10, 2, 30]}, {box: [-50, 50, 9, 14, 7, 68]}, {box: [-46.5, 46.5, 14, 14.3, 12, 64.5], paint: 1}]
  screen_mounted: [{box: [-20, 20, 0, 5, 15, 45]}, {box: [-52, 52, 5, 10, 0, 62]}, {box: [-49.5, 49.5, 10, 10.3, 3.5, 59.5], paint: 1}]
  screen_tube: [{box: [-22, 22, 0, 24, 0, 40]}, {pad: [-33, 33, 20, 45, 0, 54], radius: 3}, {box: [-27, 27, 45, 45.6, 10, 50], paint: 1}]
  monitor: [{plate: [-12, 12, 0, 18, 0, 1.5]}, {box: [-3, 3, 4, 7, 1, 26]}, {box: [-25, 25, 7, 11, 11, 43]}, {box: [-23, 23, 11, 11.3, 13.5, 41], paint: 1}]
  laptop: [{box: [-17, 17, 3, 26, 0, 2]}, {box: [-15, 15, 6, 17, 2, 2.2], paint: 2}, {box: [-17, 17, 0, 1, 1, 23], turn: [x, 14]},
           {box: [-15.5, 15.5, 1, 1.3, 2.6, 21.8], turn: [x, 14], paint: 1}]
  keyboard: [{box: [-22, 22, 0, 15, 0, 2]}, {box: [-21, 21, 1, 14, 2, 2.5], paint: 1}, {ball: [-34, -28, 2, 13, 0, 3.5]}]
  computer: [{box: [-9, 9, 0, 42, 0, 42]}, {box: [-7.5, 7.5, 42, 42.4, 26, 39], paint: 1}]
  printer: [{soft: [-23, 23, 0, 36, 0, 22]}, {box: [-15, 15, 30, 36.4, 5, 12], shade: .15}, {box: [-13, 13, 34, 46, 4, 5], shade: .6},
            {box: [-20, 20, 3, 28, 22, 24.5], shade: .7}, {box: [2, 19, 28, 35, 22, 22.5], paint: 1}]
  copier: [{box: [-30, 30, 0, 58, 0, 76]}, {box: [-29, 29, 58, 58.3, 14, 15], repeat: [z, 4, 14], shade: .3}, {box: [-26, 30, 0, 50, 76, 92], shade: .3},
           {soft: [-32, 32, 0, 60, 92, 110]}, {box: [-24, 20, 56, 68, 98, 101], paint: 1}]
  telephone: [{soft: [-10, 10, -9, 9, 1, 6], turn: [x, -12]}, {box: [-8, 3, -6, 6, 6, 6.5], turn: [x, -12], paint: 1}, {soft: [4, 10, -11, 11, 6, 10]}]
  stereo: [{box: [-21, 21, 0, 27, 0, 8]}, {box: [-19, 19, 27, 27.3, 1.5, 6.5], paint: 1}]
  speaker: [{box: [-9, 9, 0, 18, 0, 30]}, {rod: [-6.5, 6.5, 18, 18.4, 3, 16], along: y, shade: .4}, {rod: [-3, 3, 18, 18.4, 20, 26], along: y, shade: .4}]
  clock_radio: [{soft: [-8, 8, 0, 11, 0, 7]}, {box: [-5, 5, 10.5, 11.2, 2, 5.5], paint: 1}]
  fan: [{cone: [-14, 14, -14, 14, 0, 4]}, {rod: [-2, 2, -2, 2, 3, 34]}, {ball: [-19, 19, 0, 12, 20, 58], along: y, shade: .75},
        {rod: [-5, 5, -9, 13, 34, 44], along: y}]
  coffee_maker: [{soft: [-10, 10, 0, 24, 0, 4]}, {box: [-9.5, 9.5, 0, 9, 3, 30]}, {soft: [-10, 10, 0, 24, 22, 34]}, {vase: [-7.5, 7.5, 9, 24, 4, 19], paint: 1}]
  toaster: [{soft: [-14, 14, -8, 8, 0, 19]}, {box: [-10, 10, 1.5, 4, 19, 19.2], mirror: y, paint: 1}]
  kettle: [{lathe: [[0, 0], [10, 0], [10, 7], [7, 14], [2, 17], [0, 19]]}, {tube: [[8, 0, 8], [15, 0, 15]], radius: [2.2, 1.2]},
           {tube: [[6, 0, 14], [5, 0, 26], [-7, 0, 26], [-8, 0, 12]], radius: 1.1, smooth: 1, paint: 1}]
  blender: [{cone: [-9, 9, -9, 9, 0, 14]}, {cup: [-7, 7, -7, 7, 14, 36], paint: 1}, {rod: [-7, 7, -7, 7, 36, 38]}]

  # Small objects
  bottle: [{bottle: [-4, 4, -4, 4, 0, 24]}, {rod: [-4.1, 4.1, -4.1, 4.1, 4, 13], paint: 1}]
  bottle_pump: [{sack: [-4, 4, -2.5, 2.5, 0, 15]}, {tube: [[0, 0, 14], [0, 0, 19], [0, 3, 19]], radius: .9, sides: 4, paint: 1}]
  bottles: [{use: [bottle, bottle_pump], fit: [-3, 3, -3, 3, 0, 21], at: [-9, -3, 0]}, {bottle: [-5, 2, 0, 7, 0, 15], paint: 1},
            {rod: [2, 7, -6, -1, 0, 17], paint: 2}, {bottle: [8, 15, -1, 6, 0, 25], paint: 1, p: .7}, {rod: [-14, -8, 2, 8, 0, 8], paint: 2}]
  bottle_row: [{bottle: [0, 7.5, 0, 7.5, 0, 22], repeat: [x, 5, 8.4]}]
  cup: [{cup: [-4.3, 4.3, -4.3, 4.3, 0, 11]}]
  mug: [{use: cup}, {tube: [[4, 0, 9], [7, 0, 8], [7, 0, 4], [3.4, 0, 2.5]], radius: .7, sides: 4}]
  mug_row: [{cup: [0, 9, 0, 9, 0, 10], repeat: [x, 4, 10.5, z, 2, 10]}]
  bowl: [{bowl: [-11, 11, -11, 11, 0, 8]}]
  plates: [{bowl: [-13, 13, -13, 13, 0, 3]}, {bowl: [-9, 9, -9, 9, 1, 5], p: .5}]
  place_setting: [{box: [-21, 21, -15, 15, 0, .4], paint: 1}, {use: plates, at: [0, 0, .4], p: .6}]
  vase: [{vase: [-9, 9, -9, 9, 0, 28]}]
  jar: [{rod: [-6, 6, -6, 6, 0, 15]}, {rod: [-5.6, 5.6, -5.6, 5.6, 15, 17], paint: 1}]
  canisters: [{use: jar, at: [-13, 0, 0]}, {use: jar, fit: [-6.5, 6.5, -6.5, 6.5, 0, 21]}, {use: jar, fit: [8, 18, -5, 5, 0, 13]}]
  pot: [{cup: [-11, 11, -11, 11, 0, 12]}, {tube: [[10, 0, 10], [26, 0, 12]], radius: 1.2, paint: 1}, {cone: [-11, 11, -11, 11, 12, 14], p: .5}]
  utensils: [{cup: [-6, 6, -6, 6, 0, 15]}, {tube: [[2, 0, 2], [4, 0, 24], [5, 0, 31]], radius: [.6, .7, 2.2], sides: 4, jitter: [y, 12], spin: 5, paint: 1}]
  knife_block: [{box: [-5, 5, -7, 7, 0, 20]}, {tube: [[-3, 0, 18], [-3, 8, 30]], radius: 1.1, sides: 4, repeat: [x, 3, 3], paint: 1}]
  paper_roll: [{rod: [-6, 6, -6, 6, 1, 28]}, {rod: [-1, 1, -1, 1, 0, 32], shade: .4}]
  toilet_roll: [{rod: [-5.5, 5.5, 1, 12, 4, 15], along: x}, {box: [-5.5, 5.5, 11.6, 12, 0, 10]}, {box: [6, 7, 0, 8, 8, 11], mirror: x, shade: .5}]
  dish_rack: [{pail: [-21, 21, -15, 15, 0, 11]}, {rod: [-16, -15, -11, 11, 2, 24], along: x, repeat: [x, 5, 4], paint: 1},
              {cup: [8, 16, -4, 4, 3, 18], dye: bright, paint: 1}]
  tissue_box: [{box: [-11, 11, -6, 6, 0, 9]}, {heap: [-4, 4, -2, 2, 9, 16], paint: 1}]
  fruit_bowl: [{bowl: [-14, 14, -14, 14, 0, 9]}, {ball: [1, 9, -4, 4, 4, 12], spin: 4, paint: 1}]
  candlestick: [{cone: [-5, 5, -5, 5, 0, 2]}, {turned: [-2.5, 2.5, -2.5, 2.5, 1, 20]}, {rod: [-1.2, 1.2, -1.2, 1.2, 20, 36], paint: 1}]
  figurine: [{rod: [-5, 5, -5, 5, 0, 3], paint: 1}, {vase: [-5, 5, -4, 4, 3, 20], rumple: 1.5}, {ball: [-3, 3, -3, 3, 18, 25]}]
  teddy: [{ball: [-10, 10, -8, 8, 0, 23]}, {ball: [-8, 8, -6, 9, 19, 34]}, {bead: [4, 9, -1, 2, 31, 37], mirror: x}, {ball: [4, 12, 2, 19, 0, 8], mirror: x},
          {ball: [8, 15, -2, 10, 10, 19], mirror: x}, {bead: [-3, 3, 7, 12, 23, 28], along: y, paint: 1}]
  toy_car: [{soft: [-16, 16, -8, 8, 3, 11]}, {soft: [-9, 5, -7, 7, 10, 18], paint: 1}, {rod: [6, 14, 7, 10, 0, 8], along: y, mirror: xy, shade: .2}]
  toy_blocks: [{packets: [0, 30, 0, 14, 0, 18], size: 7}]
  ball: [{ball: [-12, 12, -12, 12, 0, 24]}]
  shoe: [{sack: [-5, 5, 0, 28, 0, 7]}, {cup: [-4.3, 4.3, 0, 14, 1, 11]}, {soft: [-5.2, 5.2, 0, 28, 0, 2], paint: 1}]
  shoes: [{use: shoe, at: [6.5, 0, 0], jitter: [z, 14], mirror: x}]
  guitar: [{slab: [[0, 0], [13, 2], [19, 14], [17, 26], [12, 33], [14, 43], [9, 50], [3, 51], [2.5, 86], [4, 88], [4, 100], [0, 100]], y: [0, 9]},
           {rod: [-5, 5, 9, 9.2, 30, 40], along: y, paint: 1}, {box: [-2.5, 2.5, 9, 9.6, 40, 87], paint: 1}]
  extinguisher: [{lathe: [[0, 0], [7, 0], [7, 36], [2, 42], [2, 50], [0, 50]], at: [0, 7, 0]}, {box: [-4, 4, 13, 14.2, 12, 28], paint: 1}]
  wall_ornament: [{rod: [-8, 8, 0, 3, -8, 8], along: y}, {leaves: [-32, 32, 0, 8, -24, 24], count: 50, size: 10}]
  # Plants. Colours: pot, leaves, flowers.
  plant_pot: [{cup: [-15, 15, -15, 15, 0, 28]}, {rod: [-13, 13, -13, 13, 20, 24], shade: .15}]
  plant: [{use: plant_pot}, {tube: [[0, 0, 20], [3, 1, 60], [0, 0, 110]], radius: 1.3, paint: 1, shade: .4},
          {leaves: [-38, 38, -38, 38, 50, 145], count: 260, size: 13, paint: 1}]
  plant_palm: [{use: plant_pot}, {fronds: [-42, 42, -42, 42, 22, 115], count: 26, size: 7, paint: 1}]
  plant_bush: [{use: plant_pot}, {leaves: [-32, 32, -32, 32, 20, 72], count: 140, size: 14, paint: 1}]
  flowers: [{vase: [-7, 7, -7, 7, 0, 22]}, {fronds: [-15, 15, -15, 15, 18, 44], count: 8, size: 2, paint: 1},
            {leaves: [-17, 17, -17, 17, 22, 46], count: 40, size: 8, paint: 1}, {leaves: [-18, 18, -18, 18, 32, 54], count: 70, size: 6, paint: 2}]
