# Procedurally generated rooms, one per scene.
_target_: viewsel.scenes.builtin.source.Builtin
count: 50
seed: ${seed}      # set a constant to keep the same rooms while the run's seed varies
types: null        # a room type or a list of them, such as [kitchen,office]; null: all
fit: true          # fit the mix of types, the room size and the class frequencies to the examples
furniture: null    # a directory of .sh3f catalogues; `make furniture` downloads some to furniture/
props: null        # a directory with one subdirectory of your own meshes per class
props_per_room: 8
props_up: null     # x, y, z, -x, -y or -z; null: z for PLY files, otherwise y
props_unit: 1      # m, dm, cm, mm, in, ft, or a number of metres
textures: null     # a directory of images for surfaces; a subdirectory such as floor/ is for that class only
pictures: null     # a directory of images for pictures and screens
image_fraction: 0.7  # the fraction of surfaces and pictures that get one of those images
labels: null       # a CSV table with the columns name,class, which overrides the default mapping
rooms:
  min_area_m2: 3
  max_area_m2: null
  min_walls: 0
  min_objects: 3
