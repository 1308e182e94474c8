# A custom scene reader. Every other scenes.KEY=VALUE is passed to its constructor.
_target_: ???   # the reader's class, such as my_module.MyRooms
