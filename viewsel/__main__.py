from viewsel.cli import main

raise SystemExit(main())
