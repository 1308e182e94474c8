# For each procedural image, the images in Sweet Home 3D's free catalogues that may replace it, by file name.
# The catalogues' other images are atlases, which fit only their own model.
wood: >-
  american_oak oak mahagoni ash wood12 cherry wood10 wood11 BEuropean_Beech wood9 wood5 Wood1 wood10j pine beech
  Wood_013_COLOR madera_pino tipical teca_tileable burlwood2_tileable teak_tile woodred texture-bois pear_wood
  tilewood madera_jabonera oaktexture textureWoodBowl dark_wood rojiza_tileable woodTexture wood_for_legs
  mohogany_light wood_table_chairs alder_tileable fustapija_tileable big_brown_wood_tile little_wood
  butcherblock_tileable wood4table woodentexture beige_tileable
granite: granite marble_14
marble: white-marble marble_public_dom_clair
wicker: textureRattan tatami
leather: Leather0056_2_S dark-brown_leather
damask: >-
  tecido Fabric_011_COLOR Fabric_04 Denim_001_COLOR cloth-texture-19 cushion-red texturefabric blue-fabric
  tela_lamp_tile fabric_beige_band beige_pattern
stripes: patron1 sheettexture Tea-Towel 3_green_and_white_lines_wallpaper_little
floral: wallpaper-chiyogami wallpaper-japanese-pink-flowers bigone_flowers
rug: rug bathmat texturedoormat round-carpet-texture
book_row: books1 books2 books3 books4
page: Newspaper Kitchen-book-leftpage Kitchen-bookpage-large
landscape: chambord HoiAn fishes horse
