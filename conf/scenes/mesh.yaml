# Labelled meshes, one scene per file.
_target_: viewsel.scenes.mesh.source.Meshes
path: ???         # an OBJ, glTF, GLB or PLY file, or a directory of them
up: null          # x, y, z, -x, -y or -z; null: y, but z for PLY
unit: 1           # m, dm, cm, mm, in, ft, or a number of metres
max_height_m: 7   # a higher room is rejected, because it indicates a wrong unit
labels: null      # a CSV table with the columns name,class, which overrides the built-in mapping
rooms:
  min_area_m2: 0
  max_area_m2: null
  min_walls: 0
  min_objects: 0
