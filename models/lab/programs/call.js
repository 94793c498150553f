// WebRTC calls between two peers in one page. One peer may use only the TURN server, so each call
// crosses the wire twice: relayed, and plain between the relay and the other peer.

function withSettings(sdp, call) {
  if (!call.feedback) sdp = sdp.replace(/a=.*transport-(wide-)?cc.*\r\n/g, '');
  return sdp.replace(/(a=fmtp:\d+ )minptime=10;useinbandfec=1/,
                     `$1minptime=10;${call.opus}\r\na=ptime:${call.ptime}`);
}

function prefer(transceiver, kind, names) {
  const codecs = RTCRtpReceiver.getCapabilities(kind).codecs;
  transceiver.setCodecPreferences(
      names.flatMap(name => codecs.filter(codec => codec.mimeType == `${kind}/${name}`)));
}

async function describe(from, to, call) {
  await from.setLocalDescription();
  while (!from.localDescription.sdp.includes('a=candidate')) await sleep(0.02);
  const {type, sdp} = from.localDescription;
  await to.setRemoteDescription({type, sdp: withSettings(sdp, call)});
}

async function send(peer, kinds, call, microphone, camera) {
  for (const {sender, receiver: {track: {kind}}} of peer.getTransceivers()) {
    if (!kinds.includes(kind)) continue;
    if (kind == 'video') {
      const parameters = sender.getParameters();
      Object.assign(parameters.encodings[0], call.picture);
      await sender.setParameters(parameters);
    }
    await sender.replaceTrack(kind == 'audio' ? microphone : camera);
  }
}

async function place(call, relay, microphone, camera) {
  const peers = [
    new RTCPeerConnection({bundlePolicy: 'max-bundle', iceTransportPolicy: 'relay',
                           iceServers: [{urls: relay, username: 'lab', credential: 'secret'}]}),
    new RTCPeerConnection({bundlePolicy: 'max-bundle'})];
  const [caller, callee] = call.relayedCalls ? peers : peers.reverse();
  for (const kind of new Set(call.sends.flat()))
    prefer(caller.addTransceiver(kind), kind, call.codecs[kind]);
  if (call.data) caller.createDataChannel('');
  await describe(caller, callee, call);
  for (const transceiver of callee.getTransceivers()) transceiver.direction = 'sendrecv';
  await describe(callee, caller, call);
  for (let n = 0; n < 250 && caller.connectionState != 'connected'; n++) await sleep(0.02);
  if (caller.connectionState == 'connected') {
    await sleep(call.ringing);
    await send(caller, call.sends[0], call, microphone, camera);
    await send(callee, call.sends[1], call, microphone, camera);
    await sleep(call.seconds);
  } else {
    console.log('a call did not connect');
  }
  caller.close(), callee.close();
}

async function placeAll(lanes, relay, video) {
  const audio = {echoCancellation: false, noiseSuppression: false, autoGainControl: false};
  const stream = await navigator.mediaDevices.getUserMedia({audio, video});
  const [microphone] = stream.getAudioTracks(), [camera] = stream.getVideoTracks();
  await sleep(2);  // the browser is busy starting
  await Promise.all(lanes.map(async calls => {
    for (const call of calls) await place(call, relay, microphone, camera);
  }));
}
