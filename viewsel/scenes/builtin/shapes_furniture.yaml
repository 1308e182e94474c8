# Tables, storage, kitchens and bathrooms. shapes.yaml documents the format.
shapes:
  # Tables. Colours: top, frame or metal, cloth.
  table_legs: [{box: [-80, 80, -45, 45, 72, 75]}, {box: [-73, 73, -38, 38, 64, 72]}, {box: [68, 75, 33, 40, 0, 72], mirror: xy}]
  table_turned: [{plate: [-80, 80, -45, 45, 72, 75]}, {box: [-70, 70, -36, 36, 64, 72]}, {turned: [63, 72, 29, 38, 0, 72], mirror: xy}]
  table_tapered: [{plate: [-80, 80, -45, 45, 72, 75]}, {peg: [62, 68, 29, 35, 0, 72], mirror: xy}]
  table_trestle: [{box: [-80, 80, -45, 45, 70, 75]}, {box: [50, 57, -14, 14, 5, 70], mirror: x},
                  {box: [49, 58, -36, 36, 0, 5], mirror: x}, {box: [-50, 50, -3, 3, 18, 26]}]
  table_foot: [{turned: [-9, 9, -9, 9, 12, 72]}, {tube: [[0, 0, 24], [20, 0, 16], [34, 0, 2]], radius: 3, smooth: 1, spin: 4}]
  table_pedestal: [{disc: [-55, 55, -55, 55, 72, 75]}, {use: table_foot}]
  table_round: [{disc: [-55, 55, -55, 55, 72, 75]}, {rod: [-44, 44, -44, 44, 65, 72]}, {peg: [27, 34, 27, 34, 0, 72], mirror: xy}]
  table_oval: [{disc: [-90, 90, -52, 52, 72, 75]}, {use: table_foot, at: [38, 0, 0], mirror: x}]
  table_cloth: [{drape: [-80, 80, -48, 48, 48, 76], wrinkles: .05, radius: 2, back: true, paint: 2}, {peg: [62, 69, 31, 38, 0, 72], mirror: xy}]
  table_cloth_round: [{drape: [-55, 55, -55, 55, 42, 76], wrinkles: .05, radius: 2, back: true, oval: true, paint: 2}, {use: table_foot}]
  table_steel: [{plate: [-80, 80, -40, 40, 72, 75]}, {plate: [-80.3, 80.3, -40.3, 40.3, 71.6, 74.4], shade: .5},
                {tube: [[68, 30, 0], [68, 30, 72]], radius: 2.2, mirror: xy, paint: 1}]
  table_shelf: [{box: [-55, 55, -30, 30, 41, 45]}, {box: [47, 53, 22, 28, 0, 41], mirror: xy}, {box: [-50, 50, -25, 25, 11, 14]},
                {box: [-51, 51, -26, 26, 33, 41], p: .6}]
  table_console: [{box: [-55, 55, 0, 38, 75, 78]}, {box: [-51, 51, 2, 34, 61, 75]}, {fronts: [-46, 46, 34, 35.5, 62, 74], columns: 2},
                  {turned: [46, 52, 2, 8, 0, 62], repeat: [y, 2, 26], mirror: x}, {box: [-49, 49, 4, 32, 14, 16], p: .5}]
  table_tennis: [{box: [-137, 137, -76, 76, 73, 76], paint: 2}, {box: [-0.3, .3, -82, 82, 76, 91], paint: 1},
                 {box: [30, 34, 55, 59, 0, 73], repeat: [x, 2, 75], mirror: xy, paint: 1}]
  pool_table: [{box: [-115, 115, -60, 60, 55, 77]}, {box: [-106, 106, -51, 51, 77, 78], paint: 2}, {box: [-120, 120, 52, 65, 72, 82], mirror: y},
               {box: [107, 120, -52, 52, 72, 82], mirror: x}, {turned: [85, 105, 35, 55, 0, 56], mirror: xy}]
  desk_top: [{box: [-75, 75, 0, 70, 72, 75.5]}]
  desk_pedestal: [{box: [32, 73, 2, 65, 0, 72]}, {fronts: [33, 72, 65, 67, 6, 71], rows: 3}]
  desk_drawers: [{use: desk_top}, {use: desk_pedestal}, {box: [-74, -71, 2, 67, 0, 72]}, {box: [-71, 32, 3, 5, 28, 72]}]
  desk_double: [{use: desk_top}, {use: desk_pedestal, mirror: x}, {box: [-32, 32, 3, 5, 20, 72]}, {box: [-32, 32, 10, 66, 64, 72]}]
  desk_panels: [{use: desk_top}, {box: [71, 74, 2, 67, 0, 72], mirror: x}, {box: [-71, 71, 3, 5, 30, 72]}, {box: [-35, 35, 35, 70, 62, 64], p: .6}]
  desk_frame: [{use: desk_top}, {box: [68, 72, 3, 7, 0, 72], repeat: [y, 2, 60], mirror: x, paint: 1},
               {box: [-70, 70, 4, 6, 66, 72], repeat: [y, 2, 60], paint: 1}]
  desk_writing: [{use: desk_top}, {box: [-71, 71, 3, 65, 60, 72]}, {fronts: [-66, 66, 65, 67, 61, 71], columns: 3},
                 {turned: [65, 72, 3, 10, 0, 61], repeat: [y, 2, 56], mirror: x}]
  desk_hutch: [{use: [desk_drawers, desk_double, desk_panels]}, {box: [72, 75, 0, 28, 75, 165], mirror: x}, {box: [-72, 72, 0, 1.5, 75, 165]},
               {box: [-72, 72, 0, 28, 128, 130.5], repeat: [z, 2, 34.5]}]
  desk_corner: [{use: desk_top}, {use: desk_pedestal}, {box: [-75, -20, 70, 160, 72, 75.5]}, {box: [-74, -71, 2, 158, 0, 72]},
                {box: [-71, -22, 155, 158, 0, 72]}, {box: [-71, 32, 3, 5, 20, 72]}]
  desk_school: [{plate: [-32, 32, -24, 24, 69, 71.5]}, {box: [-27, 27, -19, 17, 58, 69], paint: 1, shade: .4},
                {tube: [[27, 18, 69], [29, 21, 0]], radius: 1.4, mirror: xy, paint: 1}]

  # Storage. Colours: carcass, handles, glass or contents.
  chest_plinth: [{box: [-46, 46, 0, 46, 0, 9]}]
  chest_feet: [{peg: [37, 45, 2, 10, 0, 9], repeat: [y, 2, 34], mirror: x}]
  chest_bracket: [{slab: [[0, 6], [26, 7], [36, 0], [47, 0], [46, 10], [0, 10]], y: [0, 47]}]
  chest_body: [{use: [chest_bracket, chest_plinth, chest_feet]}, {box: [-45, 45, 0, 44, 8, 97]}, {box: [-47, 47, 0, 48, 97, 100]}]
  drawers_tall: [{use: chest_body, fit: [-44, 44, 0, 48, 0, 125]}, {fronts: [-39, 39, 44, 46, 13, 119], rows: 5}]
  drawers_four: [{use: chest_body}, {fronts: [-42, 42, 44, 46, 11, 77], rows: 3}, {fronts: [-42, 42, 44, 46, 78, 95], columns: 2}]
  drawers_wide: [{use: chest_body, fit: [-75, 75, 0, 48, 0, 84]}, {fronts: [-68, 68, 44, 46, 10, 79], columns: 2, rows: 3}]
  drawers_nine: [{use: chest_body, fit: [-82, 82, 0, 48, 0, 90]}, {fronts: [-75, 75, 44, 46, 11, 66], columns: 2, rows: 2},
                 {fronts: [-75, 75, 44, 46, 67, 85], columns: 3}]
  drawers_plain: [{box: [-40, 40, 0, 45, 0, 100]}, {fronts: [-39, 39, 45, 47, 5, 97], rows: 4}]
  drawers_two: [{use: chest_body, fit: [-28, 28, 0, 42, 0, 62]}, {fronts: [-24, 24, 38.5, 40.5, 8, 58], rows: 2}]
  drawers_three: [{use: chest_body, fit: [-30, 30, 0, 42, 0, 70]}, {fronts: [-26, 26, 38.5, 40.5, 9, 66], rows: 3}]
  drawer_and_shelf: [{box: [-25, 25, 0, 40, 58, 61]}, {box: [-23, 23, 0, 37, 41, 58]}, {fronts: [-21, 21, 37, 39, 42, 57]},
                     {box: [21, 23, 0, 37, 0, 41], mirror: x}, {box: [-21, 21, 0, 37, 3, 10]}, {box: [-21, 21, 0, 2, 10, 41], shade: .6}]
  drawer_on_legs: [{box: [-25, 25, 0, 40, 61, 64]}, {box: [-22, 22, 1, 37, 45, 61]}, {fronts: [-19, 19, 37, 39, 46, 60]},
                   {turned: [18, 23, 1, 6, 0, 46], repeat: [y, 2, 31], mirror: x}, {box: [-20, 20, 3, 35, 13, 15], p: .6}]
  doors_two: [{use: chest_body}, {fronts: [-42, 42, 44, 46, 11, 95], columns: 2, handle: .7}]
  doors_four: [{use: chest_body, fit: [-85, 85, 0, 48, 0, 88]}, {fronts: [-78, 78, 44, 46, 10, 66], columns: 4, handle: .75},
               {fronts: [-78, 78, 44, 46, 67, 83], columns: 4}]
  credenza: [{box: [-80, 80, 0, 45, 0, 74]}, {fronts: [-79, 79, 45, 47, 5, 71], columns: 4, handle: .8}]
  doors_tall: [{box: [-48, 48, 0, 48, 0, 192]}, {fronts: [-47, 47, 48, 50, 7, 189], columns: 2, handle: .52}]
  doors_stacked: [{box: [-45, 45, 0, 50, 0, 210]}, {fronts: [-44, 44, 50, 52, 10, 130], columns: 2, handle: .8},
                  {fronts: [-44, 44, 50, 52, 131, 208], columns: 2, handle: .15}]
  armoire: [{box: [-54, 54, 0, 54, 0, 188]}, {box: [-58, 58, 0, 59, 188, 196]}, {fronts: [-50, 50, 54, 56, 56, 184], columns: 2, handle: .4},
            {fronts: [-50, 50, 54, 56, 8, 54], rows: 2}]
  china_cabinet:
    - {use: doors_four, fit: [-68, 68, 0, 46, 0, 84]}
    - {box: [61, 64, 0, 36, 84, 196], mirror: x}
    - {box: [-61, 61, 0, 2, 84, 196], shade: .6}
    - {box: [-68, 68, 0, 40, 196, 204]}
    - {box: [-61, 61, 2, 30, 120, 121], repeat: [z, 2, 37]}
    - {panel: [-62, -21, 34, 37, 85, 196], profile: [[0, 1, 1], [5, 1, 1], [5.1, 0, 0]], repeat: [x, 3, 41.5]}
    - {rod: [-52, -32, 4, 6, 86, 106], along: y, repeat: [x, 3, 42, z, 3, 36], paint: 2}
    - {cup: [-54, -47, 16, 23, 85, 95], repeat: [x, 6, 20, z, 2, 36], paint: 2}
  file_cabinet_tall: [{box: [-20, 20, 0, 60, 0, 132]}, {use: file_drawer, repeat: [z, 4, 31.5]}]
  file_cabinet_low: [{box: [-20, 20, 0, 60, 0, 69]}, {use: file_drawer, repeat: [z, 2, 31.5]}]
  file_cabinet_wide: [{use: [file_cabinet_tall, file_cabinet_low], fit: [-45, 45, 0, 48, 0, 105]}]
  file_drawer: [{box: [-19, 19, 60, 60.2, 4, 35.5], shade: .3}, {box: [-18.3, 18.3, 60, 61.5, 4.7, 34.8]}, {box: [-6, 6, 61, 64, 21, 23], paint: 1},
                {box: [-4, 4, 61.5, 61.8, 26, 30], paint: 1}]
  lockers: [{box: [-45, 45, 0, 42, 0, 185]}, {fronts: [-44, 44, 42, 43, 8, 183], columns: 3, rows: 2, handle: .5}]
  tv_stand: [{box: [-70, 70, 0, 45, 0, 7]}, {box: [-71, 71, 0, 46, 52, 55]}, {box: [28, 69, 0, 42, 7, 52], mirror: x},
             {fronts: [-68, -29, 42, 44, 8, 51], handle: .7, mirror: x}, {box: [-28, 28, 0, 42, 28, 30]},
             {box: [-28, 28, 0, 2, 7, 52], shade: .3}, {box: [-21, 21, 8, 39, 7, 15], repeat: [z, 2, 23], paint: 2}]
  tv_rack: [{box: [-55, 55, 0, 42, 4, 7], repeat: [z, 3, 23]}, {box: [50, 54, 2, 6, 0, 52], repeat: [y, 2, 34], mirror: x},
            {box: [-44, -4, 8, 38, 7, 16], repeat: [z, 2, 23, x, 2, 46], paint: 2}]
  trunk: [{box: [-45, 45, 0, 46, 0, 36]}, {soft: [-46, 46, 0, 47, 36.5, 47]}, {box: [26, 30, 0, 47.3, 0, 47.2], mirror: x, paint: 1}]
  piano:
    - {box: [-73, 73, 0, 34, 0, 116]}
    - {box: [-75, 75, 0, 37, 116, 119]}
    - {box: [-73, 73, 34, 60, 60, 72]}
    - {box: [-64, 64, 44, 59, 72, 74], paint: 2, p: .7}
    - {box: [66, 73, 34, 60, 72, 82], mirror: x}
    - {box: [-66, 66, 34, 45, 72, 84]}
    - {turned: [64, 72, 51, 59, 0, 60], mirror: x}
    - {box: [-10, -7, 34, 44, 3, 5], repeat: [x, 3, 8.5], paint: 1}
  cart: [{box: [-35, 35, -22, 22, 12, 16], repeat: [z, 3, 35]}, {tube: [[33, 20, 6], [33, 20, 88]], radius: 1.5, mirror: xy, paint: 1},
         {bead: [29, 37, 17, 23, 0, 8], mirror: xy, shade: .2}]
  treadmill: [{box: [-36, 36, 0, 165, 0, 16]}, {box: [-26, 26, 30, 163, 16, 17], shade: .5}, {soft: [-36, 36, 0, 32, 10, 28]},
              {tube: [[34, 14, 10], [34, 30, 108], [34, 78, 98]], radius: 3, mirror: x, paint: 1}, {soft: [-34, 34, 18, 28, 102, 135], along: y, turn: [x, 30]}]
  ironing_board: [{plate: [-65, 65, -18, 18, 84, 88], paint: 1}, {tube: [[-45, 12, 0], [35, 12, 84]], radius: 1.4, mirror: xy}]
  shoe_rack: [{box: [-38, 38, 0, 28, 8, 10], repeat: [z, 3, 22]}, {box: [37, 39, 0, 28, 0, 58], mirror: x}]
  ladder: [{tube: [[22, 0, 0], [17, 35, 150], [22, 70, 0]], radius: 2.6, sides: 4, mirror: x}, {box: [-21, 21, 59, 67, 28, 31]},
           {box: [-20, 20, 52, 60, 58, 61]}, {box: [-19, 19, 45, 53, 88, 91]}, {box: [-18, 18, 27, 45, 146, 152]}, {box: [-18, 18, 38, 46, 118, 121]}]

  # Shelving. Colours: carcass, then three for books.
  case_five: [{box: [40, 42, 0, 30, 0, 195], mirror: x}, {box: [-40, 40, 0, 1, 0, 195], shade: .65},
              {box: [-40, 40, 1, 29.5, 5, 7.5], repeat: [z, 6, 37.5]}, {box: [-40, 40, 26, 28, 0, 5]}]
  case_six: [{box: [43, 45, 0, 30, 0, 212], mirror: x}, {box: [-43, 43, 0, 1, 0, 212], shade: .65},
             {box: [-43, 43, 1, 29.5, 6, 8], repeat: [z, 7, 34]}, {box: [-43, 43, 26, 28, 0, 6]}]
  case_three: [{box: [40, 42, 0, 30, 0, 112], mirror: x}, {box: [-40, 40, 0, 1, 0, 112], shade: .65},
               {box: [-40, 40, 1, 30, 4.5, 7], repeat: [z, 4, 35]}, {box: [-40, 40, 26, 28, 0, 5]}]
  case_on_doors: [{box: [-42, 42, 0, 38, 0, 76]}, {fronts: [-40, 40, 38, 40, 7, 73], columns: 2, handle: .8},
                  {box: [40, 42, 0, 30, 76, 212], mirror: x}, {box: [-40, 40, 0, 1, 76, 212], shade: .65},
                  {box: [-40, 40, 1, 30, 108, 110], repeat: [z, 4, 34]}]
  full_case_five: [{use: case_five}, {book_row: [-40, 40, 5, 27, 7.5, 36], gaps: .25, repeat: [z, 5, 37.5], paint: 1}]
  full_case_six: [{use: case_six}, {book_row: [-43, 43, 5, 28, 8, 36], thickness: 3.6, repeat: [z, 6, 34], paint: 1}]
  full_case_three: [{use: case_three}, {book_row: [-40, 40, 5, 27, 7, 35], gaps: .25, repeat: [z, 3, 35], paint: 1}]
  shop_case: [{use: case_six}, {box: [-43, 43, 5, 26, 8, 34], repeat: [z, 6, 34], paint: [1, 2, 3]}]
  stock_case: [{use: case_six}, {book_row: [-43, 43, 5, 28, 8, 36], thickness: 4.2, flat: .85, repeat: [z, 6, 34], paint: 1},
               {notes: [-42, 42, 29.5, 30, 29, 41], size: 11, density: .5, paints: 1, repeat: [z, 5, 34], paint: 1}]
  display_case: [{use: case_six}, {notes: [-42, 42, 8, 27, 8, 38], size: 17, density: 1, paints: 3, repeat: [z, 6, 34], paint: 1}]
  rack: [{box: [43, 46, 0, 3, 0, 180], repeat: [y, 2, 39], mirror: x}, {box: [-45, 45, 1, 41, 9, 12], repeat: [z, 5, 42]}]
  rack_low: [{box: [38, 41, 0, 3, 0, 110], repeat: [y, 2, 32], mirror: x}, {box: [-40, 40, 1, 34, 8, 10], repeat: [z, 4, 33.3]}]
  cubbies: [{box: [-57, -53, 0, 36, 0, 112], repeat: [x, 4, 36.7]}, {box: [-56, 56, 0, 35.8, .1, 3], repeat: [z, 4, 36.3]},
            {box: [-56, 56, 0, 1, 0, 112], shade: .6, p: .7}]
  cubbies_low: [{box: [-61, -57, 0, 36, 0, 78], repeat: [x, 3, 59]}, {box: [-60, 60, 0, 35.8, .1, 3], repeat: [z, 3, 37.5]},
                {box: [-60, 60, 0, 1, 0, 78], shade: .6}]
  gondola: [{box: [-55, 55, 0, 4, 0, 170]}, {box: [-55, 55, 4, 44, 0, 14]}, {box: [-55, 55, 4, 42, 47, 50], repeat: [z, 4, 34]}]
  pallet_rack: [{box: [126, 135, 0, 8, 0, 380], repeat: [y, 2, 92], mirror: x, paint: 1}, {box: [-126, 126, 1, 99, 8, 20], repeat: [z, 4, 115]}]
  wall_shelves: [{box: [-50, 50, 0, 24, 8, 10.5], repeat: [z, 2, 35]}, {box: [44, 47, 0, 2, 0, 46], mirror: x, shade: .7}]
  wall_shelves_three: [{box: [-60, 60, 0, 26, 0, 2.5], repeat: [z, 3, 34]}, {box: [60, 62, 0, 26, 0, 70.5], mirror: x}]
  wall_shelf: [{box: [-45, 45, 0, 22, 12, 15]}, {box: [32, 34, 0, 14, 0, 12], mirror: x}]

  # Kitchens. Colours: units, handles.
  base_body: [{box: [-35, 35, 0, 50, 0, 10], shade: .5}, {box: [-35, 35, 0, 56, 10, 86]}]
  base_doors: [{use: base_body}, {fronts: [-34.5, 34.5, 56, 58, 11, 68], columns: 2, handle: .83}, {fronts: [-34.5, 34.5, 56, 58, 68, 85], columns: 2}]
  base_tall_doors: [{use: base_body}, {fronts: [-34.5, 34.5, 56, 58, 11, 85], columns: 2, handle: .85}]
  base_drawers: [{use: base_body}, {fronts: [-34.5, 0, 56, 58, 11, 85], rows: 4}, {fronts: [0, 34.5, 56, 58, 11, 68], handle: .83},
                 {fronts: [0, 34.5, 56, 58, 68, 85]}]
  base_open_top: [{box: [-45, 45, 0, 50, 0, 10], shade: .5}, {box: [-45, 45, 0, 56, 10, 62]}, {box: [43.5, 45, 0, 56, 62, 86], mirror: x},
                  {box: [-45, 45, 55, 56, 62, 86]}, {fronts: [-44.5, 44.5, 56, 58, 11, 68], columns: 2, handle: .83},
                  {fronts: [-44.5, 44.5, 56, 58, 68, 85], columns: 2}]
  island: [{use: [base_doors, base_drawers], at: [35, 0, 0], mirror: x}]
  wall_cabinet: [{box: [-38, 38, 0, 30, 0, 80]}, {fronts: [-37.5, 37.5, 30, 32, .5, 77], columns: 2, handle: .13}]
  oven_housing: [{box: [-40, 40, 0, 55, 0, 215]}, {fronts: [-39, 39, 55, 57, 10, 41]}, {fronts: [-39, 39, 55, 57, 166, 213], columns: 2, handle: .2}]
  short_cabinet: [{box: [-38, 38, 0, 30, 0, 38]}, {fronts: [-37.5, 37.5, 30, 32, .5, 36], columns: 2, handle: .25}]
  worktop_with_hole: [{box: [32, 50, 0, 62, 0, 4], mirror: x}, {box: [-32, 32, 0, 12, 0, 4]}, {box: [-32, 32, 53, 62, 0, 4]}]
  vanity_top: [{slab: [[0, 0], [50, 0], [50, 28], [24, 28], [22, 21], [16, 15], [8, 12], [0, 11]], y: [-2, 2], turn: [x, -90],
                at: [0, -14, 0], mirror: y}]
  sink_single: [{trough: [-34, 34, 0, 44, 0, 18]}, {rod: [-4, 4, 18, 26, 0, .5], paint: 1, shade: .4}]
  sink_double: [{trough: [0, 34, 0, 44, 0, 18], mirror: x}, {rod: [13, 21, 18, 26, 0, .5], paint: 1, shade: .4, mirror: x}]
  sink_oval: [{lathe: [[1, .94], [.98, 1], [.88, 1], [.8, .6], [.6, .2], [.3, .03], [0, 0]], sides: 24, fit: [-26, 26, 0, 38, 0, 14]},
              {rod: [-2, 2, 16, 20, 0, .6], paint: 1, shade: .5}]
  tap_high: [{tube: [[0, 0, 0], [0, 0, 28], [0, 16, 30], [0, 17, 17]], radius: 1.3, smooth: 2}, {turned: [7, 12, -2.5, 2.5, 0, 8], mirror: x}]
  tap_low: [{tube: [[0, 0, 0], [0, 1, 13], [0, 14, 11]], radius: 1.7, smooth: 1}, {turned: [6, 11, -2.5, 2.5, 0, 7], mirror: x},
            {soft: [-11, 11, -3, 3, 0, 2]}]
  sink_pedestal: [{loft: [[0, 18, 14, 12], [8, 18, 10, 9], [50, 18, 9, 8], [70, 18, 13, 11]]}, {basin: [-30, 30, 2, 48, 66, 85]},
                  {soft: [-28, 28, 0, 13, 75, 87]}, {use: tap_low, at: [0, 6, 87], paint: 1}]
  # Appliances. Colours: body, dark glass, controls.
  oven_door: [{box: [-37, 37, 0, 3, 0, 54]}, {box: [-27, 27, 3, 3.3, 10, 39], paint: 1},
              {tube: [[-32, 2, 48], [-31, 7, 48], [31, 7, 48], [32, 2, 48]], radius: 1.4}]
  burner: [{rod: [-11, 11, -11, 11, 0, .8], paint: 1}, {box: [3, 13, -0.7, .7, .8, 2.6], spin: 4, paint: 1}]
  stove:
    - {box: [-38, 38, 0, 60, 0, 90], shade: .9}
    - {box: [-38, 38, 0, 9, 90, 112]}
    - {box: [-16, 16, 9, 9.4, 98, 108], paint: 2}
    - {box: [-37, 37, 10, 61, 90, 90.6], paint: 1, p: .5}
    - {use: burner, at: [19, 23, 90.6], repeat: [y, 2, 26], mirror: x}
    - {use: oven_door, at: [0, 60, 22]}
    - {box: [-37, 37, 60, 63, 3, 20]}
    - {box: [-37, 37, 60, 60.3, 19, 79], shade: .2}
    - {rod: [-30, -25, 60, 64, 81, 86], along: y, repeat: [x, 5, 13.7], paint: 1}
  wall_oven: [{box: [-38, 38, 0, 1, 0, 128], paint: 1}, {use: oven_door, at: [0, 1, 2], repeat: [z, 2, 57]}, {box: [-30, 30, 1, 2, 117, 126], paint: 2}]
  hood: [{loft: [[0, 25, 38, 25], [6, 25, 38, 25], [26, 14, 15, 14], [70, 14, 15, 14]], squareness: .95, sides: 8}, {box: [-36, 36, 1, 48, 0, 1], shade: .4}]
  hood_flat: [{box: [-38, 38, 0, 46, 0, 6]}, {box: [-38, 38, 0, 38, 6, 16]}, {box: [12, 30, 38, 38.4, 9, 13], paint: 1}]
  dishwasher: [{box: [-30, 30, 0, 52, 0, 10], paint: 1}, {box: [-30, 30, 0, 55, 10, 86], shade: .4}, {box: [-29.4, 29.4, 55, 58, 11, 72]},
               {box: [-29.4, 29.4, 55, 58.4, 73, 85.5]}, {box: [-27, 27, 58.4, 58.7, 75, 84], paint: 2, p: .7},
               {tube: [[-25, 57, 68], [-24, 61, 68], [24, 61, 68], [25, 57, 68]], radius: 1.2, p: .6}]
  washer: [{soft: [-33, 33, 0, 64, 0, 92]}, {disc: [-24, 24, 63, 67, 24, 72], along: y, shade: .8}, {disc: [-18, 18, 66, 68, 30, 66], along: y, paint: 1},
           {box: [-26, 26, 62, 64.5, 78, 87], paint: 2}]
  microwave: [{box: [-26, 26, 0, 35, 1, 30]}, {box: [-23, 9, 35, 35.4, 5, 26], paint: 1}, {box: [15, 24, 35, 35.4, 4, 27], paint: 2},
              {box: [11, 13, 35, 38, 5, 26]}, {box: [-24, 24, 2, 33, 0, 1], paint: 1}]
  # Refrigerators. Colours: body, handles, two for notes.
  fridge_body: [{box: [-39, 39, 0, 66, 0, 175]}, {box: [-38, 38, 66, 67, 0, 174], shade: .15}]
  fridge_handle: [{tube: [[0, 72, 0], [0, 78, 4], [0, 78, 36], [0, 72, 40]], radius: 1.6, paint: 1}]
  fridge_notes:
    - {box: [-33, -25, 73, 73.2, 166, 168], paint: 1, shade: .6}
    - {notes: [-25, 36, 73.1, 73.5, 85, 170], size: 12, density: .6, paint: 2, p: .65}
    - {notes: [-30, 30, 0, .5, 80, 170], size: 14, density: .5, turn: [z, -90], at: [39.3, 35, 0], mirror: x, paint: 2, p: .6}
  fridge_stacked: [{use: fridge_body}, {pad: [-39, 39, 67, 73, 7, 118], radius: 2}, {pad: [-39, 39, 67, 73, 119.5, 175], radius: 2},
                   {use: fridge_handle, at: [-33, 0, 74], repeat: [z, 2, 49]}, {use: fridge_notes}]
  fridge_double:
    - {use: fridge_body}
    - {box: [-39, 5, 67, 73, 7, 175]}
    - {box: [6, 39, 67, 73, 7, 175]}
    - {use: fridge_handle, fit: [-1, 2, 72, 79, 60, 150], repeat: [x, 2, 10]}
    - {box: [15, 34, 73, 73.8, 92, 128], shade: .15, p: .8}
    - {use: fridge_notes, p: .6}
  fridge_french:
    - {use: fridge_body}
    - {box: [.5, 39, 67, 73, 66, 175], mirror: x}
    - {box: [-39, 39, 67, 73, 6, 64.5]}
    - {use: fridge_handle, fit: [3, 6, 72, 79, 80, 150], mirror: x}
    - {tube: [[-31, 72, 56], [-29, 78, 56], [29, 78, 56], [31, 72, 56]], radius: 1.6, paint: 1}
    - {use: fridge_notes, p: .6}

  # Bathrooms. Colours: porcelain, metal.
  toilet_body:
    - {loft: [[0, 36, 12, 25], [8, 36, 10.5, 23], [20, 38, 11, 22], [31, 43, 17, 25], [39, 45, 18.5, 26], [40, 45, 17, 25], [39, 46, 13, 19], [24, 44, 7, 10],
              [23, 44, 0, 0]], sides: 20, squareness: .1}
    - {soft: [-13, 13, 3, 30, 26, 40]}
    - {pad: [-23, 23, 0, 19, 38, 73], radius: 4}
    - {soft: [-25, 25, 0, 21, 73, 77]}
    - {box: [12, 19, 19, 21, 66, 68], paint: 1}
  toilet: [{use: toilet_body}, {loft: [[40.5, 46, 18.5, 25], [43, 46, 19, 25.5], [45, 46, 17, 23.5], [45.5, 46, 0, 0]], sides: 20, squareness: .15}]
  toilet_open: [{use: toilet_body}, {loft: [[40, 46, 19, 25], [43, 46, 17, 23], [43, 46, 13, 18], [40, 46, 11, 16]], sides: 20},
                {disc: [-18, 18, 21, 23.5, 41, 86], along: y}]
  bathtub: [{tub: [-78, 78, 0, 76, 0, 45]}, {box: [71, 78, 0, 9, 0, 44.6], repeat: [y, 2, 67], mirror: x}]
  bathtub_deck: [{tub: [-70, 70, 8, 82, 3, 54]}, {box: [-82, 82, 0, 12, 0, 50], repeat: [y, 2, 78]}, {box: [65, 82, 12, 78, 0, 50], mirror: x}]
  shower_stall: [{soft: [-45, 45, 0, 88, 0, 10]}, {box: [42, 45, 84, 87, 10, 195], mirror: x, paint: 1},
                 {box: [-42, 42, 84, 87, 10, 13], repeat: [z, 2, 182], paint: 1}, {box: [-42, 42, 85, 86, 13, 192], paint: 2},
                 {box: [43, 44, 0, 84, 10, 195], mirror: x, paint: 2}, {box: [-1, 1, 84, 87.5, 13, 192], paint: 1},
                 {tube: [[6, 86, 105], [7, 90, 105], [36, 90, 105], [37, 86, 105]], paint: 1}]
  towel_rail: [{tube: [[-32, 0, 0], [-31, 7, 0], [31, 7, 0], [32, 0, 0]], radius: 1.1}]
  towel_fold: [{loft: [[-62, 8, 0, 0], [-62, 8, 19, 2], [-52, 8, 19, 2.3], [-35, 8, 18.5, 2.5], [-18, 7.5, 18, 3], [-2, 7, 18, 3], [2, 7, 17.5, 1.5], [2.4, 7, 0, 0]],
                sides: 24, squareness: .6, folds: 1.2}, {box: [-18, 18, 9, 10.6, -54, -51], shade: .75, p: .5}]
  towel_hung: [{use: towel_rail, paint: 1}, {use: towel_fold, fit: [-24, 24, 3, 11, -66, 2.4]}]
  towel_pair: [{use: towel_rail, paint: 1}, {use: towel_fold, fit: [2, 29, 3, 11, -58, 2.4], mirror: x},
               {use: towel_fold, fit: [6, 25, 6, 13, -32, 3], mirror: x, paint: 2, p: .5}]
  towel_hooked: [{loft: [[0, 5, 0, 0], [1, 5, 17, 4], [25, 5, 18, 5], [50, 5, 15, 5], [72, 4, 10, 4], [85, 3, 3, 3], [86, 3, 0, 0]], sides: 24, folds: 2.4}]
  towel_long: [{use: towel_rail, paint: 1}, {curtain: [-27, 27, 7, 12, -95, 2], pitch: 28}, {use: towel_fold, fit: [-26, 26, 2, 9, -60, 2.4]}]
  towel_small: [{use: towel_fold, fit: [-12, 12, 0, 4, 0, 42]}]
