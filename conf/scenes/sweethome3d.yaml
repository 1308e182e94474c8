# Sweet Home 3D homes.
_target_: viewsel.scenes.sweethome3d.source.SweetHome3d
path: ???      # a .sh3d file, or a directory of them
labels: null   # a CSV table with the columns name,class, which overrides the built-in mapping
rooms:
  min_area_m2: 3
  max_area_m2: null
  min_walls: 0
  min_objects: 3
