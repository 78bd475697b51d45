shared: show
