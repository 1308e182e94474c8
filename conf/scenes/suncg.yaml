# SUNCG houses, with the paper's room filter.
_target_: viewsel.scenes.suncg.Suncg
path: ???          # the directory with house/, room/ and object/, or one house in it
categories: null   # null: metadata/ModelCategoryMapping.csv in that directory
labels: null       # a CSV table with the columns name,class, which overrides the categories
rooms:
  min_area_m2: 8
  max_area_m2: 100
  min_walls: 4
  min_objects: 5
