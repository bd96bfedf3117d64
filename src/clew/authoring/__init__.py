"""Writing plans and getting ready to run them: init, plan, import, edit, doctor, schedule and the demo."""
