# 3D-FRONT houses with 3D-FUTURE's furniture. A missing model is replaced by a box.
_target_: viewsel.scenes.front3d.Front3d
path: ???      # the directory with 3D-FRONT/ and 3D-FUTURE-model/, a directory of houses, or one house
models: null   # null: 3D-FUTURE-model/ in or beside `path`
labels: null   # a CSV table with the columns name,class, which overrides the built-in mapping
rooms:
  min_area_m2: 3
  max_area_m2: null
  min_walls: 0
  min_objects: 3
