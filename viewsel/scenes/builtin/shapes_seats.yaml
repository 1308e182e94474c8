# Beds and seats. shapes.yaml documents the format.
shapes:
  # Beds. Colours: frame, sheet, cover, skirt.
  mattress: [{soft: [-74, 74, 6, 204, 30, 55], paint: 1}, {pad: [-75, 75, 6, 58, 30, 61], radius: 7, paint: 1}]
  bedding_made:
    - {soft: [-74, 74, 6, 205, 30, 56], paint: 1}
    - {drape: [-80, 80, 10, 210, 16, 62], wrinkles: .9, radius: 11, paint: 2}
  bedding_folded:
    - {use: mattress}
    - {drape: [-80, 80, 50, 210, 22, 62], wrinkles: 1.5, radius: 10, paint: 2}
    - {drape: [-81, 81, 42, 82, 34, 64], wrinkles: 1, radius: 6, paint: 1, p: .6}
  bedding_rumpled:
    - {use: mattress}
    - {drape: [-80, 80, 40, 210, 20, 63], wrinkles: 2.8, radius: 12, paint: 2}
    - {heap: [-60, 70, 95, 200, 58, 72], paint: 2, p: .6}
  bedding: [{use: [bedding_made, bedding_folded, bedding_rumpled]}]
  bed_skirt: [{drape: [-75, 75, 6, 204, 0, 32], wrinkles: .1, radius: 2, paint: 3}]
  bed_rails: [{box: [-77, 77, 5, 205, 14, 32]}, {box: [70, 77, 5, 12, 0, 14], repeat: [y, 2, 193], mirror: x}]
  headboard_panel: [{box: [-80, 80, 0, 4, 0, 108]}, {box: [-83, 83, 0, 6, 108, 113]},
                    {panel: [4, 74, 4, 5.5, 62, 102], profile: [[0, 1, 1], [3, .1, .6], [6, .8, 1]], mirror: x}]
  headboard_arch: [{slab: [[0, 20], [76, 20], [76, 105], [55, 112], [38, 126], [18, 133], [0, 135]], y: [1, 5]},
                   {turned: [74, 83, -1, 8, 0, 118], mirror: x}, {ball: [74, 83, -1, 8, 117, 126], mirror: x}]
  headboard_slats: [{box: [75, 81, 0, 6, 0, 112], mirror: x}, {box: [-75, 75, 1, 5, 100, 109]}, {box: [-75, 75, 1, 5, 50, 58]},
                    {box: [-68, -63, 2, 4, 58, 100], repeat: [x, 13, 11]}]
  headboard_iron: [{tube: [[-78, 3, 0], [-78, 3, 110], [0, 3, 135], [78, 3, 110], [78, 3, 0]], radius: 1.8, smooth: 2},
                   {tube: [[-54, 3, 50], [-54, 3, 112]], repeat: [x, 7, 18]}]
  headboard_padded: [{pad: [-82, 82, 0, 9, 0, 120], radius: 4, paint: 3}]
  headboard: [{use: [headboard_panel, headboard_arch, headboard_slats, headboard_padded, headboard_iron]}]
  bed_skirted: [{use: headboard}, {use: bed_skirt}, {use: bedding}]
  bed_framed: [{use: [headboard_arch, headboard_panel, headboard_padded, headboard_slats]}, {use: bed_rails}, {use: bedding}]
  bed_footboard:
    - {use: [headboard_slats, headboard_panel, headboard_arch, headboard_iron]}
    - {use: [headboard_slats, headboard_panel, headboard_arch, headboard_iron], fit: [-82, 82, 210, 216, 0, 76]}
    - {use: bed_rails}
    - {use: bedding}
  bed_divan: [{box: [-74, 74, 6, 204, 0, 31], paint: 3}, {use: bedding}]
  bed_posts: [{use: headboard_arch}, {turned: [74, 84, 0, 10, 0, 195], repeat: [y, 2, 205], mirror: x}, {use: bed_rails}, {use: bedding}]
  bed_bunk:
    - {box: [46, 52, 0, 6, 0, 170], repeat: [y, 2, 200], mirror: x}
    - {box: [47, 51, 6, 200, 20, 34], repeat: [z, 2, 100], mirror: x}
    - {box: [47, 51, 6, 200, 156, 165], mirror: x}
    - {box: [-46, 46, 1, 5, 22, 31], repeat: [y, 2, 200, z, 6, 26.5]}
    - {drape: [-45, 45, 6, 198, 28, 48], wrinkles: 1.5, repeat: [z, 2, 100], paint: 2}
  crib:
    - {box: [63, 68, 0, 5, 0, 100], repeat: [y, 2, 68], mirror: x}
    - {box: [-63, 63, 1, 4, 25, 32], repeat: [y, 2, 68, z, 2, 66]}
    - {box: [-58, -55, 2, 3, 32, 92], repeat: [x, 14, 8.7, y, 2, 68]}
    - {box: [64, 67, 5, 68, 25, 98], mirror: x}
    - {soft: [-62, 62, 5, 68, 34, 46], paint: 1}

  # Sofas. Colours: upholstery, wood.
  seat_cushion: [{pad: [-30, 30, 26, 92, 30, 48], radius: 6, bulge: 2.5, rumple: .6}]
  back_cushion: [{pad: [-30, 30, 12, 36, 45, 90], radius: 10, bulge: 4, rumple: 1.3, turn: [x, 13]}]
  sofa_bay: [{use: seat_cushion}, {use: back_cushion}]
  arm_square: [{pad: [0, 19, 2, 90, 6, 62], radius: 4}]
  arm_rolled: [{pad: [0, 18, 2, 88, 4, 52], radius: 3}, {soft: [-1, 25, 4, 91, 42, 66], along: y}, {rod: [0, 24, 6, 91.5, 44, 67], along: y}]
  arm_plump: [{pad: [0, 24, 2, 90, 3, 52], radius: 7}, {pad: [-4, 28, 14, 93, 44, 66], radius: 10, rumple: 1.2}]
  arm_slim: [{pad: [0, 11, 2, 90, 6, 70], radius: 4, turn: [y, 4]}]
  sofa_arm: [{use: [arm_rolled, arm_square, arm_plump, arm_slim, arm_rolled]}, {peg: [3, 10, 5, 12, 0, 8], repeat: [y, 2, 74], paint: 1}]
  sofa_body: [{soft: [-95, 95, 2, 89, 6, 32], shade: .85}, {pad: [-97, 97, 0, 20, 8, 80], radius: 7}]
  sofa_three: [{use: sofa_body}, {use: sofa_bay, at: [-60, 0, 0], repeat: [x, 3, 60]}, {use: sofa_arm, at: [90, 0, 0], mirror: x}]
  sofa_two:
    - {use: sofa_body, fit: [-75, 75, 0, 89, 6, 80]}
    - {use: sofa_bay, fit: [0, 70, 9, 92, 30, 91], mirror: x}
    - {use: sofa_arm, at: [70, 0, 0], mirror: x}
  sofa_skirted: [{use: sofa_three}, {drape: [-106, 106, 2, 90, 0, 24], wrinkles: .1, radius: 2}]
  sofa_bench:
    - {use: sofa_body}
    - {pad: [-90, 90, 20, 92, 28, 45], radius: 5, bulge: 1}
    - {pad: [0, 90, 12, 30, 42, 80], radius: 6, bulge: 2, turn: [x, 10], mirror: x}
    - {use: sofa_arm, at: [90, 0, 0], mirror: x}
  futon:
    - {pad: [-92, 92, 25, 92, 26, 44], radius: 8, rumple: 1}
    - {pad: [-92, 92, 8, 26, 36, 92], radius: 8, rumple: 1, turn: [x, 16]}
    - {box: [-94, 94, 10, 88, 18, 27], paint: 1}
    - {box: [93, 99, 6, 12, 0, 58], repeat: [y, 6, 15], mirror: x, paint: 1}
    - {box: [91, 101, 2, 90, 58, 62], mirror: x, paint: 1}
  sofa_corner:
    - {use: sofa_three}
    - {soft: [-92, -24, 80, 155, 0, 32], shade: .85}
    - {pad: [-92, -24, 88, 158, 30, 48], radius: 6, bulge: 2}
  club_chair: [{use: sofa_body, fit: [-35, 35, 0, 89, 6, 84]}, {use: sofa_bay}, {use: sofa_arm, at: [29, 0, 0], mirror: x}]
  recliner: [{use: club_chair}, {pad: [-32, 32, 0, 27, 76, 104], radius: 11, rumple: 1}]
  wing_chair:
    - {turned: [26, 32, 8, 14, 0, 26], repeat: [y, 2, 56], mirror: x, paint: 1}
    - {pad: [-33, 33, 6, 76, 24, 47], radius: 6, bulge: 2}
    - {pad: [-31, 31, 2, 18, 36, 108], radius: 7, bulge: 2, turn: [x, 8]}
    - {soft: [28, 39, 8, 72, 28, 64], along: x, mirror: x}
    - {soft: [28, 36, 3, 30, 62, 104], along: x, mirror: x, p: .6}
  lounge_chair:
    - {tube: [[31, 66, 0], [31, 66, 58], [31, 8, 55], [31, 0, 0]], radius: 2.6, mirror: x, paint: 1}
    - {pad: [-28, 28, 12, 70, 28, 43], radius: 5, bulge: 2}
    - {pad: [-28, 28, 4, 17, 38, 88], radius: 5, bulge: 2, turn: [x, 14]}
  ottoman: [{peg: [30, 36, 17, 23, 0, 12], mirror: xy, paint: 1}, {pad: [-40, 40, -27, 27, 10, 44], radius: 6, bulge: 1.5}]
  bench: [{turned: [48, 54, 13, 19, 0, 38], mirror: xy, paint: 1}, {box: [-54, 54, -19, 19, 32, 39], paint: 1},
          {pad: [-56, 56, -21, 21, 38, 48], radius: 4, bulge: 1}]
  bean_bag: [{sack: [-45, 45, -45, 45, 0, 55], rumple: 5}]

  # Chairs. Colours: frame, seat.
  legs_square: [{box: [17, 21, 39, 43, 0, 43], mirror: x}, {use: chair_rails}]
  legs_turned: [{turned: [16, 21.5, 38, 43.5, 0, 43], mirror: x}, {use: chair_rails}]
  chair_rails: [{box: [-20, 20, 5, 42, 38, 44]}, {box: [17.5, 19.5, 5, 40, 15, 18], mirror: x, p: .6}]
  seat_wooden: [{plate: [-23, 23, 3, 46, 44, 47]}]
  seat_padded: [{soft: [-22, 22, 5, 46, 43, 49], paint: 1}]
  chair_base:
    - {use: [legs_square, legs_turned]}
    - {use: [seat_padded, seat_wooden, seat_padded]}
    - {tube: [[18, 0, 0], [19, 6, 45], [19, -2, 96]], radius: 2.6, sides: 4, mirror: x}
  chair_top_rail: [{slab: [[0, 88], [21, 87], [22, 96], [10, 99], [0, 100]], y: [-3, -0.5]}]
  chair_ladder: [{use: chair_base}, {use: chair_top_rail}, {box: [-18, 18, 1.5, 3.5, 58, 64]}, {box: [-18, 18, -1, 1, 73, 79]}]
  chair_spindle: [{use: chair_base}, {use: chair_top_rail}, {tube: [[-12, 5, 45], [-12, -1.5, 90]], radius: 1.6, sides: 4, repeat: [x, 5, 6]}]
  chair_splat: [{use: chair_base}, {use: chair_top_rail},
                {slab: [[0, 45], [6, 45], [4, 55], [10, 72], [4, 82], [7, 90], [0, 90]], y: [1, 2.5], turn: [x, 9]}]
  chair_cross: [{use: chair_base}, {use: chair_top_rail}, {tube: [[-18, 5, 52], [18, -1, 88]], radius: 1.9, sides: 4, mirror: x}]
  chair_cushioned: [{use: chair_base}, {use: chair_top_rail}, {soft: [-18, 18, -2, 4, 56, 91], along: y, turn: [x, 9], paint: 1}]
  chair_padded:
    - {peg: [16, 21, 3, 8, 0, 38], repeat: [y, 2, 38], mirror: x}
    - {soft: [-23, 23, 1, 49, 36, 49], paint: 1}
    - {soft: [-23, 23, -3, 6, 40, 100], along: y, turn: [x, 7], paint: 1}
  chair_windsor:
    - {tube: [[15, 14, 44], [21, 21, 0]], radius: 1.8, mirror: xy}
    - {plate: [-22, 22, -21, 21, 43, 47]}
    - {tube: [[-18, -16, 46], [-24, -23, 85], [0, -27, 100], [24, -23, 85], [18, -16, 46]], radius: 1.5, smooth: 2}
    - {tube: [[-12, -18, 46], [-12, -25, 92]], radius: .9, sides: 4, repeat: [x, 5, 6]}
  chair_shell:
    - {tube: [[21, 44, 0], [18, 38, 42], [18, 10, 42], [21, 0, 0]], radius: 1.3, mirror: x}
    - {soft: [-22, 22, 5, 46, 42, 46], paint: 1}
    - {soft: [-21, 21, 1, 5, 44, 80], along: y, turn: [x, 10], paint: 1}
  chair_stacking:
    - {tube: [[22, 46, 0], [22, 42, 43], [22, 8, 43], [22, 0, 82]], radius: 1.3, mirror: x}
    - {tube: [[22, 10, 43], [22, -1, 0]], radius: 1.3, mirror: x}
    - {soft: [-22, 22, 6, 47, 42, 48], paint: 1}
    - {soft: [-23, 23, 0, 5, 59, 84], along: y, turn: [x, 10], paint: 1}
  chair_cantilever:
    - {tube: [[26, 2, 1.5], [26, 52, 1.5], [26, 50, 65], [26, 4, 65]], radius: 1.6, mirror: x}
    - {soft: [-25, 25, 5, 52, 40, 49], paint: 1}
    - {soft: [-25, 25, -1, 8, 48, 92], along: y, turn: [x, 9], paint: 1}
  swivel_base:
    - {tube: [[0, 0, 13], [30, 0, 7]], radius: 2.3, sides: 4, spin: 5}
    - {bead: [27, 33, -3, 3, 0, 6], spin: 5}
    - {rod: [-3, 3, -3, 3, 10, 44]}
    - {pad: [-25, 25, -22, 27, 42, 52], radius: 4, bulge: 1.5, paint: 1}
  swivel_arms: [{tube: [[22, 12, 44], [30, 16, 68], [30, -14, 69], [23, -22, 52]], radius: 2.2, smooth: 1, mirror: x}]
  chair_swivel:
    - {use: swivel_base}
    - {use: swivel_arms, p: .6}
    - {box: [-4, 4, -29, -24, 42, 72]}
    - {pad: [-22, 22, -28, -19, 58, 96], radius: 4, bulge: 2, turn: [x, 7], paint: 1}
  chair_executive:
    - {use: swivel_base}
    - {use: swivel_arms}
    - {loft: [[48, -22, 0, 0], [49, -22, 22, 5], [64, -22, 26, 7], [82, -27, 26, 5], [100, -30, 23, 7], [110, -32, 19, 5], [113, -32, 0, 0]],
       squareness: .5, paint: 1}
  stool: [{tube: [[11, 11, 62], [16, 16, 0]], radius: 1.9, mirror: xy}, {rod: [-18, 18, -18, 18, 61, 66], paint: 1},
          {box: [-14, 14, 13, 15, 20, 23], spin: 4}]
  bar_chair: [{use: [chair_ladder, chair_padded, chair_spindle], fit: [-21, 21, 0, 45, 22, 108]},
              {box: [15, 19, 2, 6, 0, 26], repeat: [y, 2, 36], mirror: x}]

  # People. Colours: skin, top, trousers, hair, shoes, face.
  person: [{person: standing}]
  person_walking: [{person: walking}]
  person_bending: [{person: bending}]
  person_sitting: [{person: sitting}]
