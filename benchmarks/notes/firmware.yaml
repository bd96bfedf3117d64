# Fictional notes, with questions on them. A model wrote and labelled these.
- kind: architecture
  text: "The product is a battery-powered logger for cold rooms, built on an nRF52840 running Zephyr, that reports to our cloud over LTE-M."
  questions: ["which microcontroller is on the board"]
- kind: decision
  text: "Temperature is measured with the SHT31."
  id: sens-1
- kind: tool
  text: "The firmware builds against Zephyr 3.5."
  id: sdk-1
- kind: fact
  text: "The device uploads its readings every 5 minutes."
  id: up-1
- kind: constraint
  text: "No heap allocation is allowed after boot; use static buffers or `k_mem_slab`."
  questions: ["can I call malloc"]
- kind: log
  text: "Brought up the first boards, read the temperature sensor over I2C and got the modem to attach."
- kind: decision
  text: "SIM cards come from Roamlet, at EUR 1.10 per device per month."
  id: sim-1
- kind: decision
  text: "Telemetry is encoded as JSON so that it is easy to read while debugging."
  id: enc-1
- kind: tool
  text: "Flash a board with `nrfjprog --program build/zephyr/zephyr.hex --chiperase`."
  id: flash-1
- kind: constraint
  text: "The logger must last two years on one cell, which leaves an average budget of 180 microamps."
  questions: ["what is the battery life target", "current budget"]
- kind: architecture
  text: "MCUboot keeps two image slots, and a new image that does not confirm itself within ten minutes is swapped back out."
  questions: ["what happens if an update is bad", "bootl revert"]
- kind: log
  text: "Measured sleep current, tried an update between slots and activated twenty SIM cards."
- kind: convention
  text: "Temperatures are passed around as `int16_t` hundredths of a degree Celsius, with no floating point in the firmware."
  questions: ["what data type should a temperature be"]
- kind: decision
  text: "Devices connect to a Mosquitto broker that we run ourselves."
  id: broker-1
- kind: lesson
  text: "Leaving the UART receiver enabled costs 600 microamps in sleep, so release builds suspend the console."
  questions: ["why is the board drawing so much when idle"]
- kind: fact
  text: "An alarm is raised when a room stays above its limit for 10 minutes."
  id: alarm-1
- kind: architecture
  text: "Each unit makes its own private key inside the secure element and authenticates with mutual TLS."
  questions: ["how does the cloud know a device is genuine"]
- kind: dead-end
  text: "LoRaWAN was tested and rejected, because customers would not install gateways and the signal barely left a steel-walled freezer."
  questions: ["why cellular rather than lora"]
- kind: constraint
  text: "The application image must fit in 380 KB."
  id: size-1
- kind: log
  text: "Ran a logger in the test freezer overnight, triggered three alarms and restarted the broker twice."
- kind: architecture
  text: "While out of coverage, readings go to a ring buffer in external NOR flash that holds 45 days and overwrites the oldest first."
  questions: ["do we lose measurements when the network is down"]
- kind: fact
  text: "The sensor is sampled once every 60 seconds, whatever the reporting schedule."
  questions: ["sampling rate"]
- kind: lesson
  text: "The I2C bus can hang with SDA low after a brown-out; clocking SCL nine times at start-up frees it."
  questions: ["i2c stuck"]
- kind: fact
  text: "The device uploads its readings every 15 minutes, to save battery."
  id: up-2
  supersedes: up-1
- kind: decision
  text: "Boards are assembled by Fenwick Circuits in batches of 200."
  id: cm-1
- kind: convention
  text: "Interrupt handlers only record the event and submit a work item; they never log or touch a bus."
  questions: ["what am I allowed to do inside an ISR"]
- kind: log
  text: "Chased an I2C hang, filled the ring buffer on purpose and sent the board files to the assembler."
- kind: tool
  text: "Unit tests run on the host with `west twister -p native_sim`, with the drivers faked."
  questions: ["can I test without hardware"]
- kind: decision
  text: "Messages are now CBOR with integer keys, which took a typical report from 1,400 bytes to 210."
  supersedes: enc-1
  questions: ["what format is the telemetry payload in", "wire serialization"]
- kind: preference
  text: "The firmware lead prefers four-space indentation and camelCase function names."
  id: style-1
- kind: fact
  text: "The hardware watchdog fires after 30 seconds and is fed only when every thread has checked in."
  questions: ["watchd timeo"]
- kind: decision
  text: "Rev B carries a TMP117, since the earlier part missed the 0.3 degree accuracy we need at minus 25."
  supersedes: sens-1
  questions: ["which temperature sensor do we use"]
- kind: constraint
  text: "Food-safety customers require EN 12830 conformity and a traceable calibration certificate renewed every year."
  questions: ["what standards do we have to comply with"]
- kind: log
  text: "Compared rev B sensors with the reference probe, updated the CBOR decoder and tuned the watchdog."
- kind: architecture
  text: "The cloud side is a Rust ingest service writing to TimescaleDB, with one hypertable for all readings."
  questions: ["what database holds the measurements"]
- kind: lesson
  text: "The cell's voltage sags during a transmit burst in the cold and reset the modem, until a hybrid capacitor was added beside it."
  questions: ["why did units reboot in the freezer when sending"]
- kind: dead-end
  text: "Estimating remaining charge from voltage does not work with lithium thionyl chloride, whose curve is flat until the end, so we count energy used instead."
  questions: ["how is battery percentage worked out"]
- kind: tool
  text: "Use `west flash --runner jlink` to program a board; a full chip erase wipes the calibration page."
  supersedes: flash-1
  questions: ["how do I get my build onto the device", "flash command"]
- kind: decision
  text: "Connectivity is now bought from Tessel Mobile as a ten-year prepaid plan, because the last carrier had no LTE-M roaming in Spain."
  supersedes: sim-1
  questions: ["who is our sim provider", "cellular carrier"]
- kind: constraint
  text: "Each SIM may use at most 4 MB a month, firmware downloads included."
  questions: ["data allowance"]
- kind: log
  text: "Swapped SIMs in the pilot units, reflashed them and logged battery voltage during transmit."
- kind: convention
  text: "Release images are signed only in CI by the hardware security module, and developer-signed builds will not boot on production units."
  questions: ["why won't my own build start on a customer unit"]
- kind: fact
  text: "The clock is set from network time at each connection and drifts about two seconds a day in between."
  questions: ["rtc drif"]
- kind: tool
  text: "The firmware builds against Zephyr 3.7 LTS, pinned in `west.yml`."
  supersedes: sdk-1
  questions: ["what zephyr version are we on"]
- kind: decision
  text: "MQTT is now handled by managed EMQX, as our single self-run node dropped the whole fleet whenever it restarted."
  supersedes: broker-1
  questions: ["which mqtt broker do devices talk to"]
- kind: lesson
  text: "After an outage every logger reconnected in the same second, so retries now back off exponentially with up to five minutes of random jitter."
  questions: ["how do we avoid a thundering herd"]
- kind: log
  text: "Upgraded Zephyr, moved the pilot fleet to the new broker and simulated 3,000 reconnects."
- kind: convention
  text: "MQTT topics are `d/<serial>/up` for reports and `d/<serial>/down` for commands."
  questions: ["topic naming"]
- kind: fact
  text: "An alarm is raised when a room stays above its limit for 20 minutes."
  id: alarm-2
  supersedes: alarm-1
- kind: architecture
  text: "Settings are a desired and reported pair in the cloud, and a logger picks up any difference the next time it connects."
  questions: ["why hasn't my config change reached the device yet"]
- kind: preference
  text: "We follow upstream Zephyr style now, with tabs and snake_case, enforced by `clang-format`."
  supersedes: style-1
  questions: ["tabs or spaces", "c code style"]
- kind: fact
  text: "The LED blinks green twice for a good connection, amber while searching and red three times for a sensor fault."
  questions: ["what do the lights on the front mean"]
- kind: log
  text: "Reformatted the tree, adjusted the LED patterns and looked into false alarms at the pilot bakery."
- kind: constraint
  text: "Moving the second slot to external flash raised the ceiling for the application to 760 KB."
  supersedes: size-1
  questions: ["how large can the firmware binary get", "image size limit"]
- kind: decision
  text: "Updates go to our own units first, then 5% of the fleet for three days, then everyone, and are skipped when the battery is below 20%."
  questions: ["how do we roll out new firmware", "ota stages"]
- kind: dead-end
  text: "Delta updates were shelved, because keeping a patch for every version in the field outweighed the data saved."
  questions: ["could we send only a binary diff"]
- kind: tool
  text: "After a hard fault the registers and stack are saved to flash and uploaded; decode them with `scripts/decode_dump.py` and the matching ELF."
  questions: ["how do I debug a crash in the field"]
- kind: decision
  text: "Production has moved to Ostrava Boardworks, who also do the conformal coating and take orders from 500 units."
  supersedes: cm-1
  questions: ["who manufactures the boards"]
- kind: log
  text: "Repartitioned the flash, pushed an update to our own units and decoded two fault dumps."
- kind: lesson
  text: "Condensation corroded uncoated boards that were carried in and out of freezers, so every board is coated and the case has a vent membrane."
  questions: ["moist corro"]
- kind: tool
  text: "The factory jig runs `factory/eol.py`, which checks the radio, writes the serial number and locks the debug port."
  questions: ["end of line test"]
- kind: fact
  text: "Reports are batched and sent once an hour, though an alarm wakes the modem straight away."
  supersedes: up-2
  questions: ["how often does the logger phone home", "upload interval"]
- kind: fact
  text: "Holding the button for ten seconds clears the settings and the customer link, but keeps calibration and identity."
  questions: ["how do I do a factory reset"]
- kind: decision
  text: "Installers claim a logger by scanning the label on its back, and Bluetooth stays switched off."
  questions: ["how is a new unit added to a customer's account"]
- kind: log
  text: "Tried the jig on the first coated batch, checked hourly reports and rewrote the installer leaflet."
- kind: fact
  text: "Defrost cycles kept waking customers at night, so an excursion must now last 35 minutes before anyone is alerted."
  supersedes: alarm-2
  questions: ["how long can a fridge be too warm before the alarm goes off", "alarm delay"]
- kind: architecture
  text: "Alarms go by SMS to the site contact, and by voice call to the manager if nobody acknowledges within a quarter of an hour."
  questions: ["who gets contacted when an alert is ignored"]
- kind: constraint
  text: "The cells count as dangerous goods, so loggers ship by road only, with the UN3091 label."
- kind: fact
  text: "The cloud marks a logger offline after three missed reports."
- kind: log
  text: "Reviewed a week of defrost curves, tested SMS escalation and booked the first road shipment."
- kind: constraint
  text: "Readings are kept for five years and cannot be edited, because inspectors rely on them."
  questions: ["how far back does temperature history go"]
- kind: preference
  text: "The hardware lead wants a labelled test point on every power rail."
- kind: fact
  text: "The bill of materials comes to EUR 31 at 1,000 units, and the modem is the dearest part."
- kind: convention
  text: "The board revision is read from two strap resistors at boot, so one image serves every revision."
- kind: log
  text: "Tagged firmware 1.0, archived the calibration certificates and updated the bill of materials."
