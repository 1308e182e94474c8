# Kitchens and bathrooms. pieces.yaml documents the format.
groups:
  kitchen_unit: [sink_unit, stove, fridge]

pieces:
  # Kitchens
  sink_unit:
    class: cabinet
    shapes: [base_open_top]
    size: [[.85, .6, .86], [1.05, .6, .86]]
    colours: [units, metal]
    clear: .7
    styled: true
    brings: [{put: small_window, at: opening, p: .5}, {put: sink_counter, at: fit, box: &top [0, 1, 0, 1, 1, 1.045]},
             {put: dishwasher, at: beside, p: .7}, {put: small_rug, at: under, gap: [.75, .9], p: .3}]
  base_unit: {class: cabinet, shapes: [base_doors, base_doors, base_drawers, base_tall_doors], size: [[.7, .6, .86], [.9, .6, .86]],
              colours: [units, metal], styled: true, catalogue: [lower cabinet, small lower cabinet, drawers cabinet], stretch: true,
              brings: [&counter {put: counter, at: fit, box: *top}]}
  wall_cabinet: {class: cabinet, size: [[.7, .33, .7], [.85, .36, .95]], lift: [1.38, 1.42], colours: [units, metal], matching: true, styled: true,
                 catalogue: [upper cabinet, glass door cabinet], stretch: true}
  short_cabinet: {class: cabinet, size: [[.7, .34, .36], [.8, .36, .44]], lift: [1.88, 1.88], colours: [units, metal], styled: true}
  pantry: {class: cabinet, shapes: [doors_stacked], size: [[.6, .6, 2.1], [.85, .6, 2.25]], colours: [units, metal], styled: true, clear: .6}
  oven_unit: {like: pantry, shapes: [oven_housing], size: [[.75, .6, 2.1], [.85, .6, 2.25]], brings: [{put: wall_oven, at: fit, box: [.04, .96, .93, 1.06, .2, .76]}]}
  backsplash: {class: wall, shapes: [block], size: [[3, .006, .47], [3, .006, .47]], lift: [.9, .9], colours: [backsplash]}
  island: {class: cabinet, size: [[1.2, .65, .86], [2, .9, .86]], colours: [units, metal], styled: true,
           brings: [{put: counter, at: fit, box: [-0.03, 1.03, -0.08, 1.04, 1, 1.045]}, {put: [bar_chair, bar_chair, stool], at: around, n: [0, 4], gap: [.08, .2]},
                    {put: pendant_lamp, at: ceiling, p: .4}]}
  counter: {shapes: [block], colours: [worktop], holds: top,
            brings: [{put: [microwave, appliance, appliance, appliance, dish_rack], at: back, p: .55}, {put: on_counter, at: upon, n: [1, 5]}]}
  sink_counter: {class: counter, shapes: [worktop_with_hole], colours: [worktop], holds: top,
                 brings: [{put: [steel_sink, steel_sink, inset_sink], at: fit, box: [.165, .835, .175, .875, -4, 1.1]},
                          {put: kitchen_tap, at: fit, box: [.39, .61, .06, .42, 1.1, 8]}, {put: [soap, cup], at: upon, n: [0, 3]}]}
  inset_sink: {class: sink, shapes: [sink_single, sink_double], colours: [porcelain, steel]}
  steel_sink: {like: inset_sink, colours: [steel, steel]}
  kitchen_tap: {class: otherprop, shapes: [tap_high], colours: [steel/chrome]}
  dishwasher: {class: otherstructure, size: [[.6, .6, .86], [.6, .6, .86]], colours: [appliance, dark, appliance/controls], clear: .6, brings: [*counter]}
  stove: {class: otherstructure, size: [[.62, .66, 1.08], [.78, .68, 1.16]], colours: &appliance [appliance, dark, dark/controls], clear: .7,
          brings: [{put: [hood, flat_hood, mounted_microwave, mounted_microwave], at: over, wide: true}, {put: short_cabinet, at: over, wide: true},
                   {put: kettle, at: attach, anchor: [.27, .2, .833], p: .4}, {put: pot, at: attach, anchor: [.68, .57, .833], p: .45},
                   {put: tea_towel, at: fit, box: [.2, .5, 1, 1.035, .26, .66], p: .35}]}
  wall_oven: {class: otherstructure, colours: *appliance}
  hood: {class: otherstructure, size: [[.6, .45, .6], [.6, .5, .75]], lift: [1.55, 1.62], colours: [appliance], catalogue: [hood, range hood], stretch: true}
  flat_hood: {class: otherstructure, shapes: [hood_flat], size: [[.6, .44, .18], [.6, .48, .18]], lift: [1.69, 1.69], colours: [appliance, dark]}
  mounted_microwave: {class: otherprop, shapes: [microwave], size: [[.7, .38, .42], [.7, .42, .42]], lift: [1.45, 1.45], colours: *appliance}
  fridge: {class: refridgerator, shapes: [fridge_stacked, fridge_stacked, fridge_double, fridge_french], size: [[.68, .72, 1.6], [.94, .82, 1.8]],
           colours: [appliance/fridge_door, appliance, paper/photo, paper/page], clear: .7, holds: top, catalogue: [refrigerator, large fridge, fridge],
           brings: [{put: short_cabinet, at: over, wide: true, p: .65}, {put: [small_box, jar, bag, basket], at: upon, n: [0, 3]},
                    {put: [pantry, pantry, oven_unit], at: beside, p: .25}]}
  water_cooler: {class: otherfurniture, shapes: [bin_lidded], size: [[.32, .32, 1], [.36, .36, 1.2]], colours: [trim/plastic]}

  # Bathrooms
  toilet: {shapes: [toilet, toilet, toilet_open], scale: [.92, 1.04], colours: [porcelain, steel], clear: .4, catalogue: [toilets unit],
           brings: [{put: toilet_roll, at: beside, gap: [.05, .2], p: .6}, {put: [small_bin, toilet_brush], at: beside, gap: [.05, .15], p: .6},
                    {put: [grouped_picture, high_towel, wall_shelves, office_wall_cabinet], at: over, p: .6}]}
  bathtub: {shapes: [bathtub, bathtub, bathtub_deck], size: [[1.45, .72, .4], [1.7, .85, .55]], colours: [porcelain], clear: .4, catalogue: [bath], stretch: true,
            brings: [{put: shower_curtain, at: fit, box: [0, 1, 1.001, 1.15, .25, 4.2], p: .7}, {put: mat, at: front, gap: [.14, .2], p: .65},
                     {put: bath_bottles, at: fit, box: [.02, .2, .01, .1, 1, 1.45], p: .6}, {put: bath_tap, at: fit, box: [.44, .56, 0, .2, 1, 1.3], p: .5}]}
  shower_curtain: {shapes: [shower_curtain_drawn, shower_curtain_flat, shower_curtain_half, shower_curtain_half, shower_curtain_open],
                   colours: [linen/shower_curtain, steel]}
  shower_stall: {class: otherstructure, scale: [.92, 1.05], colours: [porcelain, steel, glass], clear: .4}
  vanity: {class: cabinet, shapes: [base_open_top], size: [[.65, .5, .78], [1.25, .56, .84]], colours: [units, metal], clear: .5, styled: true,
           brings: [{put: vanity_counter, at: fit, box: *top}, {put: bathroom_mirror, at: over, wide: true}, {put: light_bar, at: over, p: .6},
                    {put: vanity_unit, at: beside, p: .7}, {put: mat, at: front, gap: [.03, .15], p: .4}]}
  vanity_unit: {like: vanity, shapes: [base_doors, base_drawers], size: [[.45, .53, .81], [.8, .53, .81]],
                brings: [{put: vanity_side_counter, at: fit, box: *top}, {put: bathroom_mirror, at: over, wide: true}]}
  vanity_counter: {class: counter, shapes: [vanity_top], colours: [worktop], holds: top,
                   brings: [{put: basin, at: fit, box: [.235, .765, .17, .83, -3, 1.15]}, {put: bath_tap, at: fit, box: [.39, .61, .05, .33, 1.15, 5]},
                            {put: [soap, soap, cup, jar], at: upon, n: [2, 5]}]}
  vanity_side_counter: {like: counter, brings: [{put: [soap, bottles, towel_pile, tissue_box, flowers, basket], at: upon, n: [2, 4]}]}
  basin: {class: sink, shapes: [sink_oval], colours: [porcelain, steel]}
  bath_tap: {like: kitchen_tap, shapes: [tap_low]}
  bath_bottles: {like: bottles, catalogue: []}
  washbasin: {class: sink, shapes: [sink_pedestal], scale: [.92, 1.02], colours: [porcelain, steel], clear: .5, catalogue: [washbasin],
              brings: [{put: medicine_mirror, at: over}, {put: light_bar, at: over, p: .4}]}
  bathroom_mirror: {class: mirror, shapes: [frameless, frameless, frameless, framed], size: [[.5, .006, .95], [.7, .01, 1.15]], lift: [.9, .95],
                    colours: [metal, silver], matching: true}
  medicine_mirror: {like: bathroom_mirror, size: [[.45, .02, .6], [.8, .05, .85]], lift: [1.15, 1.2]}
  washer: {class: otherfurniture, scale: [.92, 1], colours: [trim/appliance, dark, paint/controls], clear: .5, holds: top,
           catalogue: [washing machine, clothes washing machine, dryer machine], brings: [{put: [towel_pile, bottles, clothes], at: upon, n: [0, 2]}]}
  towel: {shapes: [towel_hung, towel_pair, towel_long, towel_hooked], scale: [.85, 1.25], lift: [.55, 1], colours: [towelling, steel, towelling]}
  high_towel: {like: towel, scale: [.8, 1], lift: [.95, 1.1]}
  tea_towel: {class: towel, shapes: [towel_small], colours: [towelling]}
  towel_pile: {class: towel, shapes: [folded], size: [[.22, .18, .06], [.36, .28, .16]], colours: [towelling, towelling], askew: 20, catalogue: [towel]}
  toilet_roll: {class: otherprop, lift: [.5, .65], colours: [paper], catalogue: [toilet paper dispenser]}
  toilet_brush: {class: otherprop, shapes: [bottle_pump], size: [[.1, .1, .33], [.12, .12, .4]], colours: [plastic, plastic], catalogue: [toilet brush]}
